# @package _global_
# Cheng et al.'s remover at full size, for a GPU. Needs data.root, where VOC2012 is or will be downloaded.
defaults:
  - override /task: removal
  - override /model: unet
  - override /loss: l1+perceptual
  - override /data: voc
  - override /size: paper
