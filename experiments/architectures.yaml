# @package _global_
# Cheng et al.'s Figure 7: the U-Net with and without its skips. The second factor is the residual path from input to
# output, with which either network starts as the identity.
defaults:
  - override /task: removal
  - override /loss: l1

task: {default_steps: 500}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: encoder_decoder,unet
      model.residual: false,true
      seed: 0,1,2
