family: retinanet
backbone: resnet18.tv_in1k # any timm model with features at strides 8, 16 and 32
pretrained: true
channels: 64 # of the pyramid and the heads
working_side: 320 # larger pictures are shrunk to this
