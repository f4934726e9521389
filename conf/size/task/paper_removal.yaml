# @package _global_
task:
  crop: null
  crops_per_photo: 1
  default_steps: null
  default_samples: 480000 # Cheng et al. give no length; this is ten passes over their 48,000 training pictures.
data:
  sizes: {val: 512, test: 12000}
loader: {batch_size: 1}
optim:
  lr: 2.0e-4
  betas: [0.9, 0.999]
  schedule: [[0, 1], [1, 1]]
trainer: {val_check_interval: 12000, gradient_clip_val: null}
