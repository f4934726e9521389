# @package _global_
task:
  canvases: [[384, 512], [512, 384]]
  default_steps: null
  default_samples: 480000
data:
  sizes: {val: 512, test: 12000}
loader: {batch_size: 16}
optim: {lr: 2.0e-4}
trainer: {val_check_interval: 2000}
