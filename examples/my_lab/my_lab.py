"""A remover, a loss term and a dataset of one's own. docs/extending.md explains them."""

import numpy as np
from PIL import Image, ImageDraw
from skimage import data
from torch import Tensor, nn


class ThreeConvs(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        first, second, last = (nn.Conv2d(a, b, 5, padding=2) for a, b in ((3, width), (width, width), (width, 3)))
        self.body = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)

    def forward(self, image: Tensor) -> Tensor:
        return image + self.body(image)


def edge_loss(restored: Tensor, clean: Tensor) -> Tensor:
    return sum((restored - clean).diff(dim=axis).abs().mean() for axis in (2, 3))


class DatedPhotos:
    def __init__(self, split: str, count: int) -> None:
        self.photo, self.count = {"train": data.astronaut, "val": data.chelsea, "test": data.coffee}[split](), count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> dict[str, Image.Image]:
        x, y, day = np.random.default_rng(index).integers(1, (300, 200, 29))
        clean = Image.fromarray(self.photo[y : y + 96, x : x + 128])
        marked = clean.copy()
        ImageDraw.Draw(marked, "RGBA").text((16, 36), f"{day} May", (255, 160, 0, 150), font_size=24)
        return {"marked": marked, "clean": clean}
