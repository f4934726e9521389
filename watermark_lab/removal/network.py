"""What the removal task asks of a network: any `nn.Module` that maps a batch of pictures to restored ones."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Protocol, runtime_checkable

from torch import Tensor, nn


@dataclass(frozen=True)
class RemovalModel:
    """A network, and what it needs. A network overrides a default by having an attribute of the same name."""

    network: nn.Module
    size_multiple: int = 32  # inputs are padded to a multiple of this, which allows five halvings
    margin: int = 0  # pixels that it needs to see around a box
    guided: bool = False  # its `forward` takes `guide`, which says where the box is; see guide.py

    @classmethod
    def of(cls, network: nn.Module) -> "RemovalModel":
        declared = [one.name for one in fields(cls)[1:] if hasattr(network, one.name)]
        return cls(network, **{name: getattr(network, name) for name in declared})

    def __call__(self, image: Tensor, guide: Tensor | None = None) -> dict[str, Tensor]:
        """`image` is N×3×H×W in [0, 1]. The network returns the restored pictures, or a dict with them as `image`.

        The dict may also hold `alpha`, the mark's opacity, and `contrast`, the factor by which the restoration raised
        local contrast, and `mask_logits`, from which its mask is scored; all N×1×H×W.
        """
        output = self.network(image, guide=guide) if self.guided and guide is not None else self.network(image)
        return {"image": output} if isinstance(output, Tensor) else output


@runtime_checkable
class MattingNetwork(Protocol):
    """A network that works in two steps, so that the repeats of a tiled mark can correct its matte in between."""

    estimate: Callable[[Tensor], tuple[Tensor, Tensor]]
    """From pictures to features and a matte: the coverage, the logit of the opacity, and the colour."""

    unblend: Callable[[Tensor, Tensor, Tensor], dict[str, Tensor]]
    """From the pictures and those two to the network's output."""
