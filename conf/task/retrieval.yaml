# @package _global_
defaults:
  - override /model: bump_net
  - override /data: simulated

task:
  name: retrieval
  # Each of these two is given the keys below that its constructor names.
  module: watermark_lab.retrieval.module.RetrievalModule
  datamodule: watermark_lab.retrieval.datamodule.RetrievalDataModule
  data_packages: [watermark_lab.retrieval]
  monitor: {metric: val/bump_f1, mode: max} # needs no true bits, and still moves when they are all right
  default_steps: 3000
  default_samples: null # the budget if that is null, shared by all devices

  patch: 128 # side of the training patches
  echoes: 3 # uses of each patch, turned or mirrored; saves rendering where the loader has no workers
  decoder: lattice # or paper: colour landmarks, region properties and k-means
  registration: homography # of Zhang et al.'s decoder; their own is affine

optim:
  lr: 3.0e-3

loader:
  batch_size: 16
