defaults: [retinanet, _self_]
family: yolov2
channels: 128 # of the head; 1024 at full size
anchors: 5
stride: 16 # of the grid; 32 at full size
