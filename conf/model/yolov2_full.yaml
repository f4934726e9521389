# timm has no Darknet-19, so the backbone is that of the other two.
defaults: [retinanet_full, _self_]
family: yolov2
channels: 1024
anchors: 5
stride: 32
