# @package _global_
# Cheng et al.'s Figure 7, the encoder-decoder against the U-Net, and the project's remover.
# All learn from L1; matte_net also from the true matte.
defaults:
  - override /task: removal
  - override /loss: l1

task: {default_steps: 500}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: encoder_decoder,unet,matte_net
      seed: 0,1,2
