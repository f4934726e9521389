# @package _global_
# Zhang et al.'s network beside the project's, on equal data and steps, both with the lattice decoder.
defaults:
  - override /task: retrieval

task: {default_steps: 1500}
optim: {lr: 1.5e-3}
trainer: {val_check_interval: 1500}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: cnn_3dw,bump_net
