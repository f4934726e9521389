# One trained detector at several IoU thresholds. Needs weights=JOB_FOLDER or weights=shipped.
defaults:
  - override /task: detection

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      task.iou_thresholds: 0.3,0.4,0.5,0.6,0.7,0.8,0.9
train: false
