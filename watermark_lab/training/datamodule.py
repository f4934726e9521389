"""Loading samples so that a run depends on its seed alone: not on workers, ranks or restarts."""

import itertools
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import torch
from pytorch_lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader, Dataset, default_collate

from watermark_lab.errors import InputError
from watermark_lab.sampling import Split
from watermark_lab.terminal import printable

SKIPPED_FILE = "skipped.txt"
_ATTEMPTS = 100
# Batches to jump for a stand-in. Divisible by any small number, as a task may cycle through shapes of batch.
_FAR_AHEAD = 720720 * 10**6


class TaskDataModule(LightningDataModule, ABC):
    """Training reads an endless stream of batches. Evaluation reads samples one by one, at any size."""

    def __init__(self, batch_size: int, workers: int) -> None:
        super().__init__()
        self.batch_size = batch_size
        self.workers = workers

    def __getstate__(self) -> dict[str, Any]:
        """Where workers are spawned, as on macOS and Windows, they get a copy of this, but not of the Trainer."""
        return self.__dict__ | {"trainer": None}

    @abstractmethod
    def training_sample(self, index: int) -> Any:
        """Sample `index` of the endless stream. The same index always gives the same sample."""

    @abstractmethod
    def evaluation_size(self, split: Split) -> int: ...

    @abstractmethod
    def evaluation_sample(self, split: Split, index: int) -> Any:
        """Reaches the module's `measure` untouched."""

    def collate(self, samples: list[Any]) -> Any:
        return default_collate(samples)

    def samples(self, split: Split) -> Dataset:
        return _Samples(self, split)

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        return self._loader(
            "train",
            batch_sampler=_batches(self.trainer, self.batch_size),
            collate_fn=self.collate,
            pin_memory=self.trainer.strategy.root_device.type == "cuda",
        )

    def val_dataloader(self) -> DataLoader:
        return self._evaluation_loader("val")

    def test_dataloader(self) -> DataLoader:
        return self._evaluation_loader("test")

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        assert self.trainer is not None
        return super().transfer_batch_to_device(batch, device, dataloader_idx) if self.trainer.training else batch

    def _evaluation_loader(self, split: Split) -> DataLoader:
        assert self.trainer is not None
        size, ranks = self.evaluation_size(split), self.trainer.world_size
        # Ranks must take equally many steps. The module drops the repeats by their index.
        shard = [index % size for index in range(self.trainer.global_rank, size + -size % ranks, ranks)]
        return self._loader(split, sampler=shard, batch_size=None, collate_fn=_unchanged)

    def _loader(self, split: Split, **options: Any) -> DataLoader:
        # Before workers are forked: they would inherit OpenCV's thread pool without its threads, and hang.
        cv2.setNumThreads(0)
        return DataLoader(self.samples(split), num_workers=self.workers, **options)


class _Samples(Dataset):
    """Names and skips the samples that cannot be read."""

    def __init__(self, data: TaskDataModule, split: Split) -> None:
        assert data.trainer is not None
        self.data, self.split = data, split
        self.skipped = Path(data.trainer.default_root_dir) / SKIPPED_FILE

    def __getitem__(self, index: int) -> Any:
        for attempt in range(_ATTEMPTS):
            try:
                if self.split == "train":
                    return self.data.training_sample(index + attempt * _FAR_AHEAD * self.data.batch_size)
                return index, self.data.evaluation_sample(self.split, index)
            except InputError as error:
                self._name(error)
                if self.split != "train":
                    return index, None
        raise InputError(f"{_ATTEMPTS} training samples in a row could not be read; see {self.skipped}")

    def _name(self, error: InputError) -> None:
        # A file, because every worker of every rank reports here.
        with self.skipped.open("a+", encoding="utf-8", errors="backslashreplace") as known:
            known.seek(0)
            if f"{error}\n" not in known:
                print(error, file=known)
                print(f"skipped {printable(str(error))}", file=sys.stderr)


def _batches(trainer: Trainer, size: int) -> Iterator[list[int]]:
    """This rank's share of the stream, from where a resumed run left off."""
    for step in itertools.count(trainer.global_step * trainer.accumulate_grad_batches):
        first = (step * trainer.world_size + trainer.global_rank) * size
        yield list(range(first, first + size))


def _unchanged(sample: Any) -> Any:
    return sample
