"""What the retrieval task asks of a network."""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.errors import InputError
from watermark_lab.nn.devices import pad_to_multiple

LABEL_STRIDE = 2  # Labels are drawn at half size, and finer maps are averaged down to it.


class RetrievalNetwork(nn.Module):
    """`forward` takes N×3×H×W RGB in [0, 1] to density maps, which reach 1 at the middle of each bump.

    Map 0 shows bumps. A second map, if there is one, shows the landmarks' dots. The maps may be smaller than the
    picture by any even factor. Any other `nn.Module` with such a `forward` is given the defaults of this class.
    """

    size_multiple = 16  # inputs are padded to a multiple of this

    def losses(self, maps: Tensor, target: Tensor, dots_labelled: Tensor) -> dict[str, Tensor]:
        """Squared error. `target` has both maps, and `dots_labelled` says for which pictures the second is known."""
        terms = {"bumps": F.mse_loss(maps[:, 0], target[:, 0])}
        if maps.shape[1] > 1:
            terms["dots"] = ((maps[:, 1] - target[:, 1]).square().mean((1, 2)) * dots_labelled).mean()
        return terms

    def density_maps(self, image: Tensor) -> tuple[Tensor, int]:
        """The maps of a batch of any size, and their stride."""
        padded = pad_to_multiple(image, self.size_multiple)
        maps = self(padded)
        if not (isinstance(maps, Tensor) and maps.ndim == 4 and maps.shape[1] in (1, 2)):
            raise InputError("a retrieval network must return one or two density maps, as an N×1×h×w or N×2×h×w tensor")
        if maps.shape[2:] == padded.shape[2:]:
            maps = F.avg_pool2d(maps, LABEL_STRIDE, ceil_mode=True)
        stride = round(padded.shape[3] / maps.shape[3])
        rows, columns = (math.ceil(side / stride) for side in image.shape[2:])
        if stride % LABEL_STRIDE or maps.shape[2] < rows or maps.shape[3] < columns:
            raise InputError(f"maps of {[*maps.shape[2:]]} for a picture of {[*padded.shape[2:]]} have no even stride")
        return maps[..., :rows, :columns].float(), stride


class _WithDefaults(RetrievalNetwork):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.size_multiple = getattr(network, "size_multiple", self.size_multiple)

    def forward(self, image: Tensor) -> Tensor:
        return self.network(image)


def as_retrieval_network(network: nn.Module) -> RetrievalNetwork:
    return network if isinstance(network, RetrievalNetwork) else _WithDefaults(network)
