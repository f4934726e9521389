# @package _global_
# Trains the shipped reader further. Add data.root=PHOTOS, a folder of everyday photos to use as clutter.
defaults:
  - override /task: retrieval
  - override /model: bump_net
  - override /data: simulated

weights: shipped
seed: 1

task:
  monitor: {metric: val/bit_error, mode: min}
  echoes: 4

data:
  pitch: [7, 66]

optim:
  lr: 3.0e-3
  weight_decay: 0.02
  schedule: [[0, 0.02], [0.02, 1], [0.3, 1], [1, 0.005]]

trainer:
  max_steps: 24000
  max_time: "00:01:27:30" # the schedule follows whichever limit is nearer
  val_check_interval: 3000
