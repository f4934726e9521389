defaults:
  - _self_
  - model: null
  - data: null
  - loss: null
  - trainer: auto
  - logger: wandb
  - task: removal # brings its own model, data and loss
  - size: small # or paper, whose two overlays then replace an experiment's own size
  - experiment: null
  - optional size/task: ${size}_${task}
  - optional size/model: ${size}_${model}
  - override hydra/job_logging: none

seed: 0
train: true # false: only test `ckpt_path` or `weights`
ckpt_path: null # a checkpoint to resume or to test
weights: null # a job folder, or `shipped`, to fine-tune or to test
checkpoint_seconds: 60 # the most work that a killed job loses
compile: false # torch.compile: a minute or two at the start, which long runs win back

optim:
  method: adamw # or muon, which trains the shipped detector and remover
  lr: 1.0e-3
  betas: [0.9, 0.99]
  weight_decay: 0.0 # decoupled; at 0, adamw is Adam
  schedule: [[0, 0.02], [0.05, 1], [0.5, 1], [1, 0.01]] # (share of the budget spent, share of lr)

loader:
  batch_size: 8 # per device
  workers: auto # per device: none on a CPU, whose cores the network needs

hydra:
  callbacks:
    sweep:
      _target_: watermark_lab.suite.sweeps.SweepCallback
  output_subdir: null
  job:
    chdir: false
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
