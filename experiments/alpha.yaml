# The weight of the perceptual loss, from no effect to all of it.
defaults:
  - override /task: removal

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      loss.alpha: 1e-8,1e-7,1e-6,1e-5,1e-4,1e-3
