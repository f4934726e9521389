# @package _global_
# Zhang et al.'s reader at full size, for a GPU. Needs data.root, a folder of annotated photos.
defaults:
  - override /task: retrieval
  - override /model: cnn_3dw
  - override /data: annotated
  - override /size: paper

task: {decoder: paper, registration: affine}
data: {simulated_share: 0, pitch: null}
