# @package _global_
# One trained detector at several IoU thresholds. For another than the shipped one, add weights=JOB_FOLDER.
defaults:
  - override /task: detection

train: false
weights: shipped

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      task.iou_thresholds: 0.3,0.4,0.5,0.6,0.7,0.8,0.9
