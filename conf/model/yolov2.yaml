defaults: [retinanet, _self_]
family: yolov2
channels: 128 # of the head
anchors: 5
stride: 16 # of the grid
