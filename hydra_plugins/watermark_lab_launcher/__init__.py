"""Hydra takes launchers only from this namespace. Every Hydra program imports it, so it imports little itself."""

from collections.abc import Sequence
from typing import Any

from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class SlurmLauncher(Launcher):
    """Has the options of submitit's, which each job reads from its own config, so that they can be swept."""

    def __init__(self, **_: Any) -> None:
        pass

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.config = config

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        from watermark_lab.suite.sweeps import launch_on_slurm

        return launch_on_slurm(self.config, job_overrides, initial_job_idx)
