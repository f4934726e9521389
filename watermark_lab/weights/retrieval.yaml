# experiment=release_retrieval, from the weights of the run before. It was resumed, and ended after 20,669 steps.
seed: 1
task:
  headline:
  - tpr
  - spc
  - ppv
  - npv
  - bit_error
  - unread
  name: retrieval
  module: watermark_lab.retrieval.module.RetrievalModule
  datamodule: watermark_lab.retrieval.datamodule.RetrievalDataModule
  data_packages:
  - watermark_lab.retrieval
  monitor:
    metric: val/bit_error
    mode: min
  default_steps: 3000
  default_samples: null
  patch: 128
  echoes: 4
  decoder: lattice
  registration: homography
model:
  family: bump_net
  widths:
  - 16
  - 48
  - 64
  - 96
  depths:
  - 1
  - 2
  - 1
data:
  _target_: watermark_lab.retrieval.simulated.Simulated
  root: ???
  pitch:
  - 7
  - 66
  max_tilt: 50
  plate_size: 800
  sizes:
    val: 32
    test: 16
optim:
  lr: 0.003
  weight_decay: 0.02
  schedule:
  - - 0
    - 0.02
  - - 0.02
    - 1
  - - 0.3
    - 1
  - - 1
    - 0.005
  method: adamw
  _target_: null
  betas:
  - 0.9
  - 0.99
scheduler:
  _target_: watermark_lab.training.schedule.PiecewiseLinearLR
  points:
  - - 0
    - 0.02
  - - 0.02
    - 1
  - - 0.3
    - 1
  - - 1
    - 0.005
loader:
  batch_size: 16
  workers: 0
  steps_per_epoch: 500
trainer:
  accelerator: cpu
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: auto
  max_steps: 24000
  max_epochs: null
  max_time: 00:01:27:30
  val_check_interval: 3000
  log_every_n_steps: 20
  gradient_clip_val: 5.0
  accumulate_grad_batches: 1
callbacks:
  best_checkpoint:
    _target_: pytorch_lightning.callbacks.ModelCheckpoint
    filename: best
    monitor: val/bit_error
    mode: min
    enable_version_counter: false
  last_checkpoint:
    _target_: watermark_lab.suite.interruptions.LastCheckpoint
    seconds: 60
  figures:
    _target_: watermark_lab.suite.callbacks.Figures
  throughput:
    _target_: watermark_lab.suite.callbacks.Throughput
weights: null
compile: false
