# @package _global_
defaults:
  - override /model: unet
  - override /data: builtin
  - override /loss: own

task:
  name: removal
  # Each of these two is given the keys below that its constructor names.
  module: watermark_lab.removal.module.RemovalModule
  datamodule: watermark_lab.removal.datamodule.RemovalDataModule
  criterion: watermark_lab.removal.losses.RemovalLoss # is given the keys of `loss`
  data_packages: [watermark_lab.datasets] # where the package's own choices of `data=` lie
  monitor: {metric: val/psnr, mode: max} # picks the best checkpoint
  headline: [input_psnr, psnr, gain, input_dssim, dssim] # the columns of a sweep's table
  default_steps: 1400 # unless trainer.max_steps or trainer.max_time is set
  default_samples: null # the budget if that is null, shared by all devices

  enlarge: 1.5 # a patch's side over its box's
  crop: [64, 64] # height and width of the training crops; null trains on whole patches, one per batch
  large_crop: null # if set, every third batch holds crops of this size, mostly of marks 64 px thick or more
  crops_per_photo: 8 # a generated photo gets a mark for each
  detector: null # a detection job's folder, or `shipped`: use its boxes instead of the true ones
  blind_side: null # the blind test resizes pictures to this square; null: 256 on lvw, clwd and logo, else not at all
  lpips: false # true adds LPIPS to the test, which downloads VGG-16
  save_pictures: 4 # how many results of the blind test go to pictures/; true: all
  matte_weights: {matte_net: 0.1} # default loss.matte; at 0, matte_net's mask stays shut and it learns nothing

loader:
  batch_size: 16
