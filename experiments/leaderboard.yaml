# @package _global_
# The field's baselines, Cheng et al.'s U-Net and the project's design, each with its own loss. All learn from the same
# pictures for equally long, and are tested blind. The marks are in CLWD's style; for more photos, add data=folder.
defaults:
  - override /task: removal
  - override /data/recipe: clwd

task:
  crop: [128, 128]
  crops_per_photo: 1
  monitor: {metric: val/image_psnr}
  headline: [input_image_psnr, image_psnr, image_ssim, rmse, rmsew, mask_f1, model/parameters, model/gflop, speed/latency_ms]
loader:
  batch_size: 4
trainer:
  max_time: "00:00:15:00"
  val_check_interval: 100000 # Validation counts as time, so only the last step has it, whatever a model's speed.

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: unet,wdnet,splitnet,slbr,blind_matte_net
      seed: 0,1
