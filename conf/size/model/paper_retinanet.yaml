# @package model
defaults:
  - /model/retinanet_full@_here_
