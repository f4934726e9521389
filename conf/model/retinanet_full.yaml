defaults: [retinanet, _self_]
backbone: resnet50.a1_in1k
channels: 256
working_side: 512
