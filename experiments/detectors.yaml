# @package _global_
# Cheng et al.'s Table 1 and Figure 4, with the shipped detector's design: AP, speed, and AP against IoU.
defaults:
  - override /task: detection

task:
  default_steps: 1000
  headline: [ap, ap50, ap75, ap_at_iou, recall, false_alarms, speed/pictures_per_second]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: retinanet,faster_rcnn,yolov2,global_mark_net
      seed: 0,1,2
