"""The pretrained encoder of the shipped detector and remover, in plain torch so that the tools start quickly."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.errors import InputError
from watermark_lab.nn.layers import Normalize, conv_block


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
        self.normalize = Normalize()
        self.conv1, self.bn1, _ = conv_block(3, 64, 7, stride=2)
        self.layer1 = nn.Sequential(_Residual(64, 64), _Residual(64, 64))
        self.layer2 = nn.Sequential(_Residual(64, 128), _Residual(128, 128))
        self.layer3 = nn.Sequential(_Residual(128, 256), _Residual(256, 256))
        if pretrained:
            state = pretrained_backbone("resnet18.tv_in1k", pretrained=True).state_dict()
            self.load_state_dict({name: state[name] for name in self.state_dict()})

    def forward(self, image: Tensor, hint: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """`hint` is added to the features at stride 4."""
        half = self.bn1(self.conv1(self.normalize(image))).relu_()
        quarter = self.layer1(F.max_pool2d(half, 3, 2, 1))
        quarter = quarter if hint is None else quarter + hint
        eighth = self.layer2(quarter)
        return half, quarter, eighth, self.layer3(eighth)


def pretrained_backbone(name: str, pretrained: bool, **options: Any) -> Any:
    """A timm model. A failed download is an error, never random weights."""
    import timm  # Takes seconds, and the shipped models do without it.

    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except Exception as error:  # The hub client's errors share no base class.
        raise InputError(f"cannot get the timm model {name}: {str(error).splitlines()[0]}") from error
