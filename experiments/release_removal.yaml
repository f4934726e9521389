# @package _global_
# The shipped remover. Needs data.root=SET and weights=shipped; see docs/training.md.
defaults:
  - override /task: removal
  - override /model: detailed_matte_net
  - override /loss: matte
  - override /data: mixed
  - override /callbacks: freeze

compile: true
task:
  crop: [128, 128]
  large_crop: [192, 224] # so that an emblem is seen whole, and with its name
  monitor: {metric: val/boxed_psnr}
  headline: [input_boxed_psnr, boxed_psnr, boxed_gain]
  default_steps: 9000
data:
  sizes: {val: 200, test: 200}
loader:
  batch_size: 16
optim:
  method: muon
  lr: 5.0e-4
  weight_decay: 0.05
  schedule: [[0, 0.02], [0.01, 1], [0.3, 1], [1, 0.01]]
trainer:
  val_check_interval: 1500
