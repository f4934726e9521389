defaults:
  - _self_
  - loss: null # before the model, or loss=own could not ask for it
  - model: null
  - data: null
  - metrics: null # your own, beside the task's
  - optim: adamw
  - scheduler: piecewise
  - callbacks: null # more, beside those below
  - trainer: auto
  - logger: wandb
  - task: removal # brings its own model, data and loss
  - size: small # or paper, whose two overlays then replace an experiment's own size
  - experiment: null
  - cluster: null # slurm: submit the jobs
  - optional size/task: ${size}_${task}
  - optional size/model: ${size}_${model}
  - override hydra/job_logging: none

seed: 0
train: true # false: only test `ckpt_path` or `weights`
ckpt_path: null # a checkpoint to resume or to test
weights: null # a job folder, or `shipped`, to fine-tune or to test
imports: null # [my_module]: your modules whose networks stored weights may build
checkpoint_seconds: 60 # the most work that a killed job loses
compile: false # torch.compile: a minute or two at the start, which long runs win back

optim: # the optimiser's arguments, except for `schedule`
  lr: 1.0e-3
  weight_decay: 0.0
  schedule: [[0, 0.02], [0.05, 1], [0.5, 1], [1, 0.01]] # for scheduler=piecewise: (share of the budget spent, share of lr)

loader:
  batch_size: 8 # per device
  workers: auto # per device: none on a CPU, whose cores the network needs
  steps_per_epoch: 500 # training data has no end, so this is what Lightning counts as an epoch

callbacks: # Add any with +callbacks.NAME._target_=. Checkpoints go to the job's folder.
  best_checkpoint: # the one that is tested and saved as weights
    _target_: pytorch_lightning.callbacks.ModelCheckpoint
    filename: best
    monitor: ${task.monitor.metric}
    mode: ${task.monitor.mode}
    enable_version_counter: false
  last_checkpoint: # the one that a job resumes from
    _target_: watermark_lab.suite.interruptions.LastCheckpoint
    seconds: ${checkpoint_seconds}
  figures:
    _target_: watermark_lab.suite.callbacks.Figures
  throughput:
    _target_: watermark_lab.suite.callbacks.Throughput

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
