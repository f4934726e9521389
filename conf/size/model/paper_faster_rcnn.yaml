# @package model
defaults:
  - /model/faster_rcnn_full@_here_
