defaults: [retinanet, _self_]
family: faster_rcnn
regions: 32 # proposals that the second stage sees in each picture
