seed: 16
task:
  name: removal
  module: watermark_lab.removal.module.RemovalModule
  datamodule: watermark_lab.removal.datamodule.RemovalDataModule
  criterion: watermark_lab.removal.losses.RemovalLoss
  data_packages:
  - watermark_lab.datasets
  monitor:
    metric: val/boxed_psnr
    mode: max
  headline:
  - input_boxed_psnr
  - boxed_psnr
  - boxed_gain
  default_steps: 9000
  default_samples: null
  enlarge: 1.5
  crop:
  - 128
  - 128
  large_crop:
  - 192
  - 224
  crops_per_photo: 8
  detector: null
  blind_side: null
  lpips: false
  save_pictures: 4
  matte_weights:
    matte_net: 0.1
model:
  family: matte_net
  width: 32
  pretrained: false
  refine: true
  guided: true
  detail: true
loss:
  l1: 10.0
  perceptual: false
  alpha: 1.0e-06
  log_mse: 0.5
  matte: 1.0
  pretrained: true
data:
  _target_: watermark_lab.datasets.mixed.MixedSource
  root: ???
  sizes:
    val: 200
    test: 200
  restage: 0.25
  difficult: null
  reuse: 1
  shares:
    photos/everyday: 47
    photos/street: 6
    photos/garments: 6
    photos/groceries: 1.5
    products/staged: 14.5
    products/packshots: 1
    graphics/charts: 2.5
    graphics/styled_charts: 4
    graphics/pages: 7
    graphics/manuals: 1
    graphics/documents: 1.5
    graphics/receipts: 2.5
    graphics/dialogs: 2.5
    graphics/maps: 1
    graphics/drawings: 2
optim:
  lr: 0.0005
  weight_decay: 0.05
  schedule:
  - - 0
    - 0.02
  - - 0.01
    - 1
  - - 0.3
    - 1
  - - 1
    - 0.01
  method: muon
  _target_: null
  betas:
  - 0.9
  - 0.99
scheduler:
  _target_: watermark_lab.training.schedule.PiecewiseLinearLR
  points:
  - - 0
    - 0.02
  - - 0.01
    - 1
  - - 0.3
    - 1
  - - 1
    - 0.01
loader:
  batch_size: 16
  workers: auto
  steps_per_epoch: 500
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: auto
  max_steps: null
  max_epochs: null
  max_time: 00:01:47:00
  val_check_interval: 1500
  log_every_n_steps: 20
  gradient_clip_val: 5.0
  accumulate_grad_batches: 1
callbacks:
  best_checkpoint:
    _target_: pytorch_lightning.callbacks.ModelCheckpoint
    filename: best
    monitor: val/boxed_psnr
    mode: max
    enable_version_counter: false
  last_checkpoint:
    _target_: watermark_lab.suite.interruptions.LastCheckpoint
    seconds: 60
  figures:
    _target_: watermark_lab.suite.callbacks.Figures
  throughput:
    _target_: watermark_lab.suite.callbacks.Throughput
  freeze:
    _target_: watermark_lab.training.freezing.Freeze
    modules: []
    batch_statistics: true
weights: shipped
compile: true
