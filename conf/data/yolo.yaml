# For a detector: pictures with boxes in YOLO's text files.
defaults: [coco, _self_]
file_format: yolo
