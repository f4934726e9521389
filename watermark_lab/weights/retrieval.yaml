# The settings of the run that trained retrieval.safetensors: experiment=release_retrieval.
# The time limit ended it after 20,435 steps, and the last step is shipped. See docs/retrieval.md.
seed: 0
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
optim:
  lr: 0.004
  betas:
  - 0.9
  - 0.99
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
loader:
  batch_size: 16
  workers: auto
trainer:
  accelerator: cpu
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: auto
  max_steps: 24000
  max_time: 00:01:10:00
  val_check_interval: 3000
  log_every_n_steps: 20
  gradient_clip_val: 5.0
  accumulate_grad_batches: 1
task:
  headline:
  - tpr
  - spc
  - ppv
  - npv
  - bit_error
  - unread
  name: retrieval
  data_packages:
  - watermark_lab.retrieval
  monitor:
    metric: val/bit_error
    mode: min
  default_steps: 3000
  patch: 128
  echoes: 3
  decoder: lattice
  registration: homography
data:
  _target_: watermark_lab.retrieval.simulated.Simulated
  root: ???
  pitch:
  - 8
  - 66
  max_tilt: 50
  plate_size: 800
  sizes:
    val: 32
    test: 96
