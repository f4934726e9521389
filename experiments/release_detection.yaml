# @package _global_
# The shipped detector. Needs data.root=SET and weights=shipped; see docs/training.md.
defaults:
  - override /task: detection
  - override /model: global_mark_net
  - override /data: mixed
  - override /callbacks: freeze

callbacks:
  freeze:
    modules: [network.encoder.layer1] # the dearest stage to train
task:
  mosaic: false # Whether words are a mark depends on the whole picture.
  # The shapes that pictures come in, some smaller to save time. Their sides end at every place within a cell.
  canvases: [[384, 512], [256, 256], [448, 448], [341, 512], [512, 339], [299, 398], [256, 256], [510, 382], [288, 509], [363, 363], [421, 281], [512, 512], [259, 388], [512, 239]]
  marks_per_photo:
    train: [0.3, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1]
    test: [0.45, 0.5, 0.05]
  default_steps: 8000
data:
  sizes: {val: 600, test: 300}
loader:
  batch_size: 8
optim:
  method: muon
  lr: 6.0e-4
  weight_decay: 0.05
  schedule: [[0, 0.02], [0.015, 1], [0.3, 1], [1, 0.01]]
trainer:
  val_check_interval: 1500
