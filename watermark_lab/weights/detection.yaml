seed: 30
task:
  name: detection
  data_packages:
  - watermark_lab.marks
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
  default_steps: 7000
  iou_thresholds:
  - 0.4
  false_alarms: 0.02
  marks_per_photo:
    train:
    - 0.16
    - 0.06
    - 0.04
    - 0.04
    - 0.1
    - 0.15
    - 0.15
    - 0.15
    - 0.15
    test:
    - 0.4
    - 0.5
    - 0.1
  canvases:
  - - 256
    - 512
  - - 379
    - 331
  - - 283
    - 449
  - - 337
    - 380
  - - 246
    - 506
  - - 360
    - 350
  - - 299
    - 427
  - - 325
    - 389
  - - 268
    - 480
  - - 386
    - 327
  - - 303
    - 416
model:
  family: mark_net
  pretrained: false
  width: 64
  working_side: 512
  judge: true
data:
  recipe:
    _target_: watermark_lab.datasets.wild_recipe.WildRecipe
    fonts: ???
    logos: ???
    restage: 0.6
  _target_: watermark_lab.datasets.generated.GeneratedSource
  sizes:
    val: 60
    test: 4
  photos:
    _target_: watermark_lab.datasets.backgrounds.folder_photos
    root: ???
    longest_side: 640
    difficult: ???
  root: ???
  longest_side: 640
  difficult: ???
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
  - - 0.02
    - 1
  - - 0.2
    - 1
  - - 1
    - 0.01
loader:
  batch_size: 5
  workers: auto
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: auto
  max_steps: 30000
  max_time: 00:01:58:00
  val_check_interval: 30000
  log_every_n_steps: 5
  gradient_clip_val: 5.0
  accumulate_grad_batches: 1
weights: ???
compile: false
