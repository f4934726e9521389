"""Running a detection network in torch, on any device."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import nn

from watermark_lab.detection.network import with_defaults
from watermark_lab.nn.devices import inference, pad_to_multiple, to_tensor
from watermark_lab.nn.weights import load_network


class TorchRuntime:
    def __init__(self, weights: str | Path | nn.Module | None, device: str) -> None:
        network = weights if isinstance(weights, nn.Module) else load_network("detection", weights, device)
        self.network = with_defaults(network)
        self.working_side = self.network.working_side

    @property
    def threshold(self) -> float:
        return float(self.network.threshold)  # which validation moves

    @property
    def removal_threshold(self) -> float:
        return float(self.network.removal_threshold)

    def candidates(self, pictures: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Only pictures of one size share a batch, so none affects another."""
        batches, found = defaultdict(list), {}
        alone = next(self.network.parameters()).is_cpu  # A batch outgrows a CPU's cache, which costs a tenth.
        for number, picture in enumerate(pictures):
            batches[picture.shape[:2], number if alone else None].append(number)
        for numbers in batches.values():
            with inference(self.network) as device:
                batch = to_tensor(np.stack([pictures[number] for number in numbers]), device)
                output = self.network(pad_to_multiple(batch, self.network.size_multiple))
            boxes, scores = (output[name].float().cpu().numpy() for name in ("boxes", "scores"))
            for row, number in enumerate(numbers):
                found[number] = boxes[row], scores[row]
        return [found[number] for number in range(len(pictures))]
