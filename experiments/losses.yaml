# @package _global_
# Cheng et al.'s Table 2: L1, perceptual, and both.
defaults:
  - override /task: removal

task: {default_steps: 500}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      loss: l1,perceptual,l1+perceptual
      seed: 0,1,2
