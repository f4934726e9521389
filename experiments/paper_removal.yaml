# @package _global_
# Cheng et al.'s remover at full size, for a GPU. Needs data.root, where VOC2012 is or will be downloaded.
# They train and test it on RetinaNet's boxes, so it also needs task.detector, that job of experiment=paper_detection.
defaults:
  - override /task: removal
  - override /model: unet
  - override /loss: l1+perceptual
  - override /data: voc
  - override /size: paper

task:
  detector: YOUR_RETINANET_JOB # null: the true boxes
