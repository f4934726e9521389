# @package model
defaults:
  - /model/yolov2_full@_here_
