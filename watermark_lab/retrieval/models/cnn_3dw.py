"""CNN-3DW (Zhang et al., 2018). Its layer sizes are a reconstruction: only the outline is in the paper's text."""

from collections.abc import Sequence

from torch import Tensor, nn

from watermark_lab.retrieval.network import RetrievalNetwork


class Cnn3dw(RetrievalNetwork):
    """One column of convolutions, with a 2×2 max-pool after each of the first two."""

    size_multiple = 4

    def __init__(self, widths: Sequence[int], kernels: Sequence[int]) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for index, (inputs, outputs, kernel) in enumerate(zip([3, *widths[:-1]], widths, kernels, strict=True)):
            convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
            nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
            layers += [convolution, nn.ReLU(inplace=True)]
            if index < 2:
                layers.append(nn.MaxPool2d(2))
        self.column = nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.column(pictures - 0.5).float()


build = Cnn3dw
