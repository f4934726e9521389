# The shipped remover. Needs data.root=PHOTOS, data.recipe.fonts=FONTS and data.recipe.logos=LOGOS; see docs/models.md.
defaults:
  - override /task: removal
  - override /model: guided_matte_net
  - override /loss: matte
  - override /data: folder
  - override /data/recipe: wild

compile: true
task:
  crop: [128, 128]
  large_crop: [192, 224] # so that an emblem is seen whole, and with its name
  crops_per_photo: 1 # the network pools one colour and opacity over a crop
  monitor: {metric: val/image_psnr}
  headline: [input_image_psnr, image_psnr, image_gain, rmsew]
  default_steps: 9000
data:
  sizes: {val: 128, test: 128}
loader:
  batch_size: 10
optim:
  method: muon
  lr: 5.0e-4
  weight_decay: 0.05
  schedule: [[0, 0.02], [0.01, 1], [0.2, 1], [1, 0.01]]
trainer:
  val_check_interval: 2000
