"""Loading samples so that a run depends on its seed alone: not on workers, ranks or restarts."""

import os
import signal
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import cv2
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset, DistributedSampler, default_collate

from watermark_lab.errors import InputError
from watermark_lab.sampling import Split
from watermark_lab.terminal import printable

SKIPPED_FILE = "skipped.txt"
_ATTEMPTS = 100
# Batches to jump for a stand-in. Divisible by any small number, as a task may cycle through shapes of batch.
_FAR_AHEAD = 720720 * 10**6


class IndexedSample:
    """An item of an evaluation batch. `sample` is None if it could not be read.

    Not a dataclass, which Lightning would take apart to move to the device: it takes the tools' own path there.
    """

    def __init__(self, index: int, sample: Any) -> None:
        self.index, self.sample = index, sample


class TaskDataModule(LightningDataModule, ABC):
    """Training reads an endless stream of samples, and an epoch is the next `steps_per_epoch` steps of it.

    An evaluation batch is a list of samples of any sizes. The loaders work with or without a `Trainer`.
    """

    def __init__(self, batch_size: int = 8, workers: int = 0, seed: int = 0, steps_per_epoch: int = 500) -> None:
        super().__init__()
        self.batch_size, self.workers, self.seed, self.steps_per_epoch = batch_size, workers, seed, steps_per_epoch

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
        """Reaches the module's `evaluate_sample` untouched."""

    def collate(self, samples: list[Any]) -> Any:
        return default_collate(samples)

    def samples(self, split: Split) -> Dataset:
        return _Samples(self, split)

    def train_dataloader(self) -> DataLoader:
        overfitting = self.trainer is not None and cast(Any, self.trainer).overfit_batches
        return self._loader(
            "train",
            batch_size=self.batch_size,
            sampler=None if overfitting else _StreamSampler(self),
            collate_fn=self.collate,
            pin_memory=self.trainer is not None and self.trainer.strategy.root_device.type == "cuda",
        )

    def val_dataloader(self) -> DataLoader:
        return self._evaluation_loader("val", self.batch_size)

    def test_dataloader(self) -> DataLoader:
        return self._evaluation_loader("test", self.batch_size)

    def predict_dataloader(self) -> DataLoader:
        return self._evaluation_loader("test", None)

    @property
    def ranks(self) -> tuple[int, int]:
        """How many processes there are, and which of them this is."""
        return (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)

    @property
    def batches_per_step(self) -> int:
        return self.trainer.accumulate_grad_batches if self.trainer else 1

    def _evaluation_loader(self, split: Split, batch_size: int | None) -> DataLoader:
        sampler: DistributedSampler = DistributedSampler(self.samples(split), *self.ranks, shuffle=False)
        return self._loader(split, sampler=sampler, batch_size=batch_size, collate_fn=_unchanged)

    def _loader(self, split: Split, **options: Any) -> DataLoader:
        # Before workers are forked: they would inherit OpenCV's thread pool without its threads, and hang.
        cv2.setNumThreads(0)
        options |= {"persistent_workers": self.workers > 0 and split != "test", "worker_init_fn": _obey_only_parent}
        return DataLoader(self.samples(split), num_workers=self.workers, **options)


class _Samples(Dataset):
    """Names and skips the samples that cannot be read."""

    def __init__(self, data: TaskDataModule, split: Split) -> None:
        self.data, self.split = data, split
        self.skipped = Path(data.trainer.default_root_dir) / SKIPPED_FILE if data.trainer else None
        self.per_epoch = data.steps_per_epoch * data.batches_per_step * data.batch_size

    def __len__(self) -> int:
        return self.per_epoch if self.split == "train" else self.data.evaluation_size(self.split)

    def __getitem__(self, index: int) -> Any:
        for attempt in range(_ATTEMPTS):
            try:
                if self.split == "train":
                    return self.data.training_sample(index + attempt * _FAR_AHEAD * self.data.batch_size)
                return IndexedSample(index, self.data.evaluation_sample(self.split, index))
            except InputError as error:
                self._name(last_error := error)
                if self.split != "train":
                    return IndexedSample(index, None)
        raise InputError(f"{_ATTEMPTS} training samples in a row could not be read; the last: {last_error}")

    def _name(self, error: InputError) -> None:
        if self.skipped is not None:
            # A file, because every worker of every rank reports here.
            with self.skipped.open("a+", encoding="utf-8", errors="backslashreplace") as known:
                known.seek(0)
                if f"{error}\n" in known:
                    return
                print(error, file=known)
        print(f"skipped {printable(str(error))}", file=sys.stderr)


class _StreamSampler(DistributedSampler):
    """This rank's share of an epoch. Ranks take turns by the batch. Lightning leaves a sampler of this class alone."""

    def __init__(self, data: TaskDataModule) -> None:
        super().__init__(data.samples("train"), *data.ranks, shuffle=False)
        self.data, self.next_batch = data, 0

    def __len__(self) -> int:
        return len(self.dataset)  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[int]:
        size = self.data.batch_size
        if self.data.trainer:  # which knows where a resumed run left off
            self.next_batch = self.data.trainer.global_step * self.data.batches_per_step
        for _ in range(len(self) // size):
            first = (self.next_batch * self.num_replicas + self.rank) * size
            self.next_batch += 1
            yield from range(first, first + size)


def _unchanged(sample: Any) -> Any:
    return sample


def _obey_only_parent(_: int) -> None:
    """SLURM may send SIGTERM to every process of a job, and the training needs its loader until it has saved."""

    def wait() -> None:
        while signal.sigwaitinfo([signal.SIGTERM]).si_pid != os.getppid():
            pass
        os._exit(0)

    if sys.platform == "linux":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        threading.Thread(target=wait, daemon=True).start()
