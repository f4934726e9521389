"""The tasks, CPUs and GPUs that a job was given. This imports no torch, since a job may wait long for its turn."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from watermark_lab.errors import InputError
from watermark_lab.nn.host import allowed_cores
from watermark_lab.suite.checks import Config

_GPUS_ON_NODE = "WATERMARK_LAB_GPUS_ON_NODE"
_FIRST_PORT, _PORTS = 15000, 15000  # below those that Linux hands out by itself


def is_first_rank() -> bool:
    return not any(int(os.environ.get(name, 0)) for name in ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID"))


def slurm_tasks() -> tuple[int, int] | None:
    """Nodes and tasks on each, where Lightning leaves it to SLURM to start the ranks."""
    if "SLURM_NTASKS" not in os.environ or os.environ.get("SLURM_JOB_NAME") in ("bash", "interactive"):
        return None
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return None
    nodes = int(os.environ.get("SLURM_NNODES", 1))
    return nodes, int(os.environ["SLURM_NTASKS"]) // nodes


def check_tasks(trainer: Config, nodes: int, tasks: int) -> None:
    """Too many tasks would each train alone, and too few would wait for the others for ever."""
    wanted = trainer.get("num_nodes", 1), _device_count(trainer) or tasks
    if wanted != (nodes, tasks):
        raise InputError(
            f"SLURM would run {tasks} task(s) on each of {nodes} node(s), but trainer.devices is {wanted[1]} and "
            f"trainer.num_nodes is {wanted[0]}; give each device a task, as cluster=slurm does"
        )


def check_launcher(trainer: Config, launcher: Mapping[str, Any]) -> None:
    if launcher["_target_"].endswith("SlurmLauncher"):
        check_tasks(trainer, launcher["nodes"], tasks := launcher["tasks_per_node"])
        if (gpus := launcher["gpus_per_node"]) and gpus != tasks:
            raise InputError(f"{gpus} GPU(s) on a node need as many tasks, not {tasks}; see cluster=slurm")
    elif launcher.get("tasks_per_node", 1) > 1:
        raise InputError("hydra.launcher.tasks_per_node would repeat each job; set trainer.devices instead")


def cpus_per_rank(visible_gpus: int) -> int:
    """What SLURM gave this task, or else one GPU's share of the CPUs that this process may use."""
    cpus = allowed_cores()
    cpus = min(cpus, int(os.environ.get("SLURM_CPUS_PER_TASK", cpus)))
    return cpus if slurm_tasks() else max(cpus // max(int(os.environ.get(_GPUS_ON_NODE, visible_gpus)), 1), 1)


@contextmanager
def worker_environment(job: Config) -> Iterator[dict[str, str]]:
    """The variables that keep a worker to its own CPUs, port and GPUs. The GPUs are held until leaving."""
    variables = {}
    if slurm_tasks():
        # Lightning's port follows the job alone, which the steps of one allocation share.
        step = int(os.environ.get("SLURM_JOB_ID", 0)) + 997 * int(os.environ.get("SLURM_STEP_ID", 0))
        defaults = {"MASTER_PORT": _FIRST_PORT + step % _PORTS, "OMP_NUM_THREADS": cpus_per_rank(0)}
        variables = {name: os.environ.get(name, str(value)) for name, value in defaults.items()}
    trainer = job["trainer"]
    is_placed = slurm_tasks() or "LOCAL_RANK" in os.environ or not isinstance(trainer.get("devices"), int)
    gpus = [] if is_placed or trainer.get("accelerator") == "cpu" else _visible_gpus()
    with ExitStack() as locks:
        if gpus and 0 < trainer["devices"] <= len(gpus):
            own = _claim(gpus, trainer["devices"], locks)
            variables |= {"CUDA_VISIBLE_DEVICES": ",".join(own), _GPUS_ON_NODE: str(len(gpus))}
        yield variables


def _device_count(trainer: Config) -> int | None:
    """None for all that there are."""
    devices = trainer.get("devices", "auto")
    if isinstance(devices, str) and "," in devices:
        return len(devices.strip(",").split(","))
    return len(devices) if isinstance(devices, list) else int(devices) if str(devices).isdecimal() else None


def _visible_gpus() -> list[str]:
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in listed.replace(",", " ").split() if name != "-1"]
    if not shutil.which("nvidia-smi"):
        return []
    found = subprocess.run(["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"], capture_output=True, text=True)
    return [] if found.returncode else found.stdout.split()


def _claim(gpus: list[str], count: int, locks: ExitStack) -> list[str]:
    """Waits until that many are free of this user's other jobs. It takes all or none, so two jobs cannot deadlock."""
    scope = "-".join(os.environ.get(name, "") for name in ("USER", "SLURM_JOB_ID"))  # An allocation numbers its own.
    folder, told = Path(tempfile.gettempdir(), f"watermark_lab-gpus-{scope}"), False
    while True:
        own = []
        for gpu in gpus:
            with suppress(Timeout):
                locks.enter_context(FileLock(folder / f"{gpu.replace('/', '-')}.lock", timeout=0))
                own.append(gpu)
            if len(own) == count:
                return own
        locks.close()
        if not told:
            print("Waiting for a free GPU. To share one, name it: trainer.devices=[0]", file=sys.stderr)
        told = True
        time.sleep(1)
