"""Holding parts of a network still while the rest is fine-tuned."""

from collections.abc import Sequence

from pytorch_lightning import Callback, LightningModule, Trainer
from torch import nn

from watermark_lab.errors import InputError


class Freeze(Callback):
    def __init__(self, modules: Sequence[str] = (), batch_statistics: bool = False) -> None:
        """`modules` are names such as `network.encoder.layer1`.

        With `batch_statistics`, batch norms keep the statistics that they were loaded with. A few pictures of mixed
        kinds estimate them badly.
        """
        self.modules = [modules] if isinstance(modules, str) else modules
        self.batch_statistics = batch_statistics

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        for name in self.modules:
            try:
                module.get_submodule(name).requires_grad_(False)
            except AttributeError as error:
                raise InputError(f"cannot freeze {name}: {error}") from error
        if not any(parameter.requires_grad for parameter in module.parameters()):
            raise InputError(f"freezing {', '.join(self.modules)} leaves nothing to train")

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        for layer in module.modules():
            if self.batch_statistics and isinstance(layer, nn.BatchNorm2d):
                layer.eval()
