seed: 0
train: true
ckpt_path: null
weights: null
checkpoint_seconds: 60
compile: false
optim:
  method: adamw
  lr: 0.001
  betas:
  - 0.9
  - 0.99
  weight_decay: 0.0
  schedule:
  - - 0
    - 0.02
  - - 0.05
    - 1
  - - 0.5
    - 1
  - - 1
    - 0.01
loader:
  batch_size: 2
  workers: auto
model:
  family: unet
  width: 1
  skips: true
  residual: true
  batch_norm: true
data:
  recipe:
    _target_: watermark_lab.marks.paper_recipe.PaperRecipe
    opacity:
    - 0.3
    - 0.7
    size:
    - 0.12
    - 0.28
    fonts: null
    logos: null
  _target_: watermark_lab.marks.generated.GeneratedSource
  sizes:
    val: 1
    test: 1
  photos:
    _target_: watermark_lab.marks.photos.BuiltinPhotos
loss:
  l1: 1.0
  perceptual: false
  alpha: 1.0e-06
  log_mse: 0.0
  matte: 0.0
  pretrained: true
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: auto
  max_steps: 5
  max_time: null
  val_check_interval: 500
  log_every_n_steps: 20
  gradient_clip_val: 5.0
  accumulate_grad_batches: 1
logger:
  name: csv
task:
  name: removal
  data_packages:
  - watermark_lab.marks
  monitor:
    metric: val/psnr
    mode: max
  headline:
  - input_psnr
  - psnr
  - gain
  - input_dssim
  - dssim
  default_steps: 1400
  enlarge: 1.5
  crop:
  - 64
  - 64
  large_crop: null
  crops_per_photo: 8
  detector: null
  matte_weights:
    matte_net: 0.1
module:
  _target_: watermark_lab.removal.module.RemovalModule
  model:
    family: unet
    width: 1
    skips: true
    residual: true
    batch_norm: true
  optim:
    method: adamw
    lr: 0.001
    betas:
    - 0.9
    - 0.99
    weight_decay: 0.0
    schedule:
    - - 0
      - 0.02
    - - 0.05
      - 1
    - - 0.5
      - 1
    - - 1
      - 0.01
  loss:
    l1: 1.0
    perceptual: false
    alpha: 1.0e-06
    log_mse: 0.0
    matte: 0.0
    pretrained: true
  enlarge: 1.5
datamodule:
  _target_: watermark_lab.removal.datamodule.RemovalDataModule
  source:
    recipe:
      _target_: watermark_lab.marks.paper_recipe.PaperRecipe
      opacity:
      - 0.3
      - 0.7
      size:
      - 0.12
      - 0.28
      fonts: null
      logos: null
    _target_: watermark_lab.marks.generated.GeneratedSource
    sizes:
      val: 1
      test: 1
    photos:
      _target_: watermark_lab.marks.photos.BuiltinPhotos
  batch_size: 2
  workers: auto
  seed: 0
  enlarge: 1.5
  crop:
  - 64
  - 64
  large_crop: null
  crops_per_photo: 8
  detector: null
job:
  name: removal unet
  group: null
  varied: {}
  overrides:
  - task=removal
  - loss=l1
  - model.width=1
  - logger=csv
  - trainer.max_steps=5
  - loader.batch_size=2
  - data.sizes.val=1
  - data.sizes.test=1
