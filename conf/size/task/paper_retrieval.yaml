# @package _global_
task:
  patch: 512
  echoes: 1
  default_steps: null
  default_samples: 576000 # Zhang et al. give no length; this is 100 epochs of their 5,760 patches.
loader: {batch_size: 2}
optim:
  lr: 1.0e-5
  betas: [0.9, 0.999]
  schedule: [[0, 1], [0.5, 1], [0.5, 0.1], [1, 0.1]] # a tenth after 50 epochs
trainer: {val_check_interval: 2880, gradient_clip_val: null}
