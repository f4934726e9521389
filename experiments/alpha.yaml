# @package _global_
# The weight of the perceptual loss, from no effect to nearly all of the loss.
defaults:
  - override /task: removal

task: {default_steps: 500}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      loss.alpha: 1e-8,1e-7,1e-6,1e-5,1e-4
      seed: 0,1,2
