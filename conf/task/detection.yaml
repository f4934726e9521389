# @package _global_
defaults:
  - override /model: retinanet
  - override /data: builtin

task:
  name: detection
  # Each of these two is given the keys below that its constructor names.
  module: watermark_lab.detection.module.DetectionModule
  datamodule: watermark_lab.detection.datamodule.DetectionDataModule
  data_packages: [watermark_lab.datasets, watermark_lab.detection]
  monitor: {metric: "${oc.select:data.monitor,val/ap}", mode: max}
  headline: ${oc.select:data.headline,[ap, ap50, ap75, ap_at_iou, recall, false_alarms]}
  default_steps: 1200
  default_samples: null # the budget if that is null, shared by all devices

  iou_thresholds: [0.4] # `ap_at_iou` is the mean AP at these; the curve always spans 0.1 to 0.95
  false_alarms: 0.02 # the share of clean validation pictures that the model's threshold may flag
  marks_per_photo: # how often a photo has 0, 1, 2, … marks
    train: [0.1, 0.05, 0.1, 0.15, 0.2, 0.2, 0.2] # many, so that each step teaches more
    test: [0.2, 0.5, 0.2, 0.1] # validation too
  canvases: [[160, 320]] # (height, width) of the training pictures; batches take them in turn
  mosaic: true # crops side by side on each canvas; false, with data=mixed, gives one whole picture

optim:
  lr: 1.0e-3
  weight_decay: 0.02

data:
  sizes: {val: 128} # the threshold is set on the clean fifth of these

loader:
  batch_size: 6
