# @package _global_
# RetinaNet beside the shipped detector's design: both from ImageNet, on the release recipe, for equally long.
defaults:
  - release_detection
  - _self_

callbacks:
  freeze: {modules: [], batch_statistics: false}
model:
  pretrained: true
  working_side: 512
optim:
  lr: 1.5e-3
trainer:
  max_time: "00:00:25:00"
  val_check_interval: 7000
data:
  sizes: {val: 300, test: 300}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: retinanet,global_mark_net
