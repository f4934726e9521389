# The paper's Table 1 and Figure 4: AP of the three detectors, and AP against IoU.
defaults:
  - override /task: detection

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: retinanet,faster_rcnn,yolov2
