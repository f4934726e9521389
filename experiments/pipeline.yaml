# @package _global_
# Cheng et al.'s pipeline: true against detected boxes, and how far a box is enlarged. Nothing is trained.
# matte_net sees at least 24 px around a box, however little it is enlarged.
# For other models than the shipped ones, add weights=REMOVAL_JOB task.detector=null,DETECTION_JOB.
defaults:
  - override /task: removal

train: false
weights: shipped
task:
  headline: [input_psnr, psnr, dssim, boxed_gain, image_gain, missed]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      task.detector: null,shipped
      task.enlarge: 1.0,1.25,1.5,2.5
