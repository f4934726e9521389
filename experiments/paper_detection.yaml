# The paper's three detectors at full size, for a GPU. Needs data.root, where VOC2012 is or will be downloaded.
defaults:
  - override /task: detection
  - override /data: voc

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: retinanet_full,faster_rcnn_full,yolov2_full
task:
  canvases: [[384, 512], [512, 384]]
  default_steps: 30000
data:
  sizes: {val: 512, test: 12000}
loader: {batch_size: 16}
optim: {lr: 2.0e-4}
trainer: {val_check_interval: 2000}
