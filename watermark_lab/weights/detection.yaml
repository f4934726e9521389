seed: 24
task:
  name: detection
  module: watermark_lab.detection.module.DetectionModule
  datamodule: watermark_lab.detection.datamodule.DetectionDataModule
  data_packages:
  - watermark_lab.datasets
  - watermark_lab.detection
  monitor:
    metric: val/ap
    mode: max
  headline:
  - ap
  - ap50
  - ap75
  - ap_at_iou
  - recall
  - false_alarms
  default_steps: 8000
  default_samples: null
  iou_thresholds:
  - 0.4
  false_alarms: 0.02
  marks_per_photo:
    train:
    - 0.3
    - 0.2
    - 0.1
    - 0.1
    - 0.1
    - 0.1
    - 0.1
    test:
    - 0.45
    - 0.5
    - 0.05
  canvases:
  - - 384
    - 512
  - - 256
    - 256
  - - 448
    - 448
  - - 341
    - 512
  - - 512
    - 339
  - - 299
    - 398
  - - 256
    - 256
  - - 510
    - 382
  - - 288
    - 509
  - - 363
    - 363
  - - 421
    - 281
  - - 512
    - 512
  - - 259
    - 388
  - - 512
    - 239
  mosaic: false
model:
  family: mark_net
  pretrained: false
  width: 64
  working_side: 512
  judge: true
  global_context: true
data:
  _target_: watermark_lab.datasets.mixed.MixedSource
  root: ???
  sizes:
    val: 600
    test: 40
  restage: 0.25
  difficult: ???
  reuse: 1
  shares:
    photos/everyday: 44
    photos/street: 5
    photos/garments: 7
    photos/groceries: 1
    products/catalogue: 10
    products/staged: 7
    products/insets: 2
    products/packshots: 1
    graphics/charts: 3
    graphics/styled_charts: 4.5
    graphics/pages: 6
    graphics/manuals: 1
    graphics/documents: 2
    graphics/receipts: 2
    graphics/dialogs: 2
    graphics/maps: 1
    graphics/drawings: 1.5
optim:
  lr: 0.0006
  weight_decay: 0.05
  schedule:
  - - 0
    - 0.02
  - - 0.015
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
  - - 0.015
    - 1
  - - 0.3
    - 1
  - - 1
    - 0.01
loader:
  batch_size: 8
  workers: 0
  steps_per_epoch: 500
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: auto
  max_steps: null
  max_epochs: null
  max_time: 00:01:44:00
  val_check_interval: 100000
  log_every_n_steps: 20
  gradient_clip_val: 5.0
  accumulate_grad_batches: 1
callbacks:
  best_checkpoint:
    _target_: pytorch_lightning.callbacks.ModelCheckpoint
    filename: best
    monitor: val/ap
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
    modules:
    - network.encoder.layer1
    batch_statistics: true
weights: shipped
compile: false
