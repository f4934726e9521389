# @package _global_
# One model's maps, read through Zhang et al.'s affine map, a homography, and the project's lattice. Nothing is trained.
defaults:
  - override /task: retrieval

train: false
weights: shipped
reading: lattice
readings:
  affine: {decoder: paper, registration: affine}
  homography: {decoder: paper, registration: homography}
  lattice: {decoder: lattice, registration: homography}
task:
  decoder: ${readings.${reading}.decoder}
  registration: ${readings.${reading}.registration}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      reading: affine,homography,lattice
