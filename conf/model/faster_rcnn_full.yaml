defaults: [retinanet_full, _self_]
family: faster_rcnn
regions: 512
