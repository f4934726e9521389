"""What happens to jobs on a cluster, at known steps."""

import os
import signal
import subprocess
import time
from pathlib import Path

import torch
from pytorch_lightning import Callback


class Mishaps(Callback):
    """`plan` lists [job folder, step, mishap]. Each happens once, on the last rank, and leaves a file of its name."""

    def __init__(self, plan):
        self.plan = plan

    def on_train_batch_start(self, trainer, module, *_):
        folder = Path(trainer.default_root_dir)
        for job, step, mishap in self.plan:
            done = folder / f"{mishap}-at-{step}"
            is_now = (str(job), step, trainer.world_size - 1) == (folder.name, trainer.global_step, trainer.global_rank)
            if is_now and not done.exists():
                done.write_text(str(os.getpid()))
                globals()[mishap]()


class Dropout(torch.nn.Module):
    """A remover whose training draws random numbers."""

    def __init__(self):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Conv2d(3, 3, 1), torch.nn.Dropout())

    def forward(self, image):
        return image + self.body(image)


def sigterm():
    signal.raise_signal(signal.SIGTERM)


def sigterm_to_all():
    _until_told_to_stop(lambda: os.killpg(0, signal.SIGTERM))


def kill():
    signal.raise_signal(signal.SIGKILL)


def kill_launcher():
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(600)


def time_limit():
    _until_told_to_stop(lambda: None)


def warning():
    """What SLURM sends before the time limit, without the wait for it."""
    _until_told_to_stop(lambda: subprocess.run(["scancel", "--signal=USR2", _job_id()], check=True))


def requeue():
    _until_told_to_stop(lambda: subprocess.run(["scontrol", "requeue", _job_id()], check=True))


def _job_id():
    return (
        "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}" if "SLURM_ARRAY_JOB_ID" in os.environ else "{SLURM_JOB_ID}"
    ).format_map(os.environ)


def _until_told_to_stop(action):
    told, handler = [], signal.getsignal(signal.SIGTERM)
    signal.signal(signal.SIGTERM, lambda *arguments: told.append(handler(*arguments)))
    action()
    while not told:
        time.sleep(0.1)
