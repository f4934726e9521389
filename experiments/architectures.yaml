# The paper's Figure 7: the encoder-decoder against the U-Net.
defaults:
  - override /task: removal

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: encoder_decoder,unet
