# @package _global_
# Cheng et al.'s three detectors at full size, for a GPU. Needs data.root, where VOC2012 is or will be downloaded.
defaults:
  - override /task: detection
  - override /data: voc
  - override /size: paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: retinanet,faster_rcnn,yolov2
