seed: 28
task:
  name: removal
  data_packages:
  - watermark_lab.marks
  monitor:
    metric: val/image_psnr
    mode: max
  headline:
  - input_image_psnr
  - image_psnr
  - image_gain
  - rmsew
  default_steps: 9000
  enlarge: 1.5
  crop:
  - 128
  - 128
  large_crop:
  - 192
  - 224
  crops_per_photo: 1
  detector: null
  matte_weights:
    matte_net: 0.1
model:
  family: matte_net
  width: 32
  pretrained: false
  refine: true
  guided: true
loss:
  l1: 10.0
  perceptual: false
  alpha: 1.0e-06
  log_mse: 0.5
  matte: 1.0
  pretrained: true
data:
  recipe:
    _target_: watermark_lab.datasets.wild_recipe.WildRecipe
    fonts: ???
    logos: ???
  _target_: watermark_lab.datasets.generated.GeneratedSource
  sizes:
    val: 128
    test: 128
  photos:
    _target_: watermark_lab.datasets.backgrounds.folder_photos
    root: ???
    longest_side: 512
    difficult: null
  root: ???
  longest_side: 512
  difficult: null
optim:
  method: muon
  lr: 0.0005
  betas:
  - 0.9
  - 0.99
  weight_decay: 0.05
  schedule:
  - - 0
    - 0.02
  - - 0.01
    - 1
  - - 0.2
    - 1
  - - 1
    - 0.01
loader:
  batch_size: 10
  workers: auto
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: auto
  max_steps: 30000
  max_time: 00:01:40:00
  val_check_interval: 30000
  log_every_n_steps: 5
  gradient_clip_val: 5.0
  accumulate_grad_batches: 1
weights: shipped
compile: true
