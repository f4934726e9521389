"""The pretrained encoder of the shipped detector and remover, in plain torch so that the tools start quickly."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.networks import pretrained_backbone

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel - 1) // 2, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0)


class Standardise(nn.Module):
    """From RGB in [0, 1] to what ImageNet models expect."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_STD).view(3, 1, 1), persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        return (image - self.mean).div_(self.std)


class _Residual(nn.Module):
    norms_follow_convolutions = True

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1, _ = conv_block(inputs, outputs, stride=stride)
        self.conv2, self.bn2, _ = conv_block(outputs, outputs)
        self.downsample = conv_block(inputs, outputs, 1, stride)[:2] if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())).add_(self.downsample(x)).relu_()


class Encoder(nn.Module):
    """ResNet-18 without its last stage, which holds three quarters of the weights. Names follow timm's."""

    channels = (64, 64, 128, 256)  # at strides 2, 4, 8 and 16
    norms_follow_convolutions = True

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.standardise = Standardise()
        self.conv1, self.bn1, _ = conv_block(3, 64, 7, stride=2)
        self.layer1 = nn.Sequential(_Residual(64, 64), _Residual(64, 64))
        self.layer2 = nn.Sequential(_Residual(64, 128), _Residual(128, 128))
        self.layer3 = nn.Sequential(_Residual(128, 256), _Residual(256, 256))
        if pretrained:
            state = pretrained_backbone("resnet18.tv_in1k", pretrained=True).state_dict()
            self.load_state_dict({name: state[name] for name in self.state_dict()})

    def forward(self, image: Tensor, hint: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """`hint` is added to the features at stride 4."""
        half = self.bn1(self.conv1(self.standardise(image))).relu_()
        quarter = self.layer1(F.max_pool2d(half, 3, 2, 1))
        quarter = quarter if hint is None else quarter + hint
        eighth = self.layer2(quarter)
        return half, quarter, eighth, self.layer3(eighth)
