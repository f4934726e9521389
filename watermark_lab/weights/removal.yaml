seed: 0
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
  - 96
  - 128
  detector: null
model:
  family: matte_net
  width: 32
  pretrained: true
loss:
  l1: 10.0
  alpha: 0.0
  log_mse: 0.5
  matte: 1.0
  pretrained: true
data:
  recipe:
    _target_: watermark_lab.marks.wild_recipe.WildRecipe
    fonts: ???
    logos: null
  _target_: watermark_lab.marks.generated.GeneratedSource
  sizes:
    val: 128
    test: 256
  photos:
    _target_: watermark_lab.marks.photos.folder_photos
    root: ???
    longest_side: 512
  root: ???
  longest_side: 512
optim:
  lr: 0.0015
  betas:
  - 0.9
  - 0.99
  weight_decay: 0.02
  schedule:
  - - 0
    - 0.02
  - - 0.01
    - 1
  - - 0.4
    - 1
  - - 1
    - 0.01
loader:
  batch_size: 12
  workers: auto
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: auto
  max_steps: null
  max_time: null
  val_check_interval: 1000
  log_every_n_steps: 20
  gradient_clip_val: 5.0
  accumulate_grad_batches: 1
weights: null
compile: true
