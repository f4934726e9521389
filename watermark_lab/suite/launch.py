"""Running a job in a worker process.

The worker reads the resolved config from a file and never starts Hydra. So Lightning's DDP can relaunch its command
line for the other ranks, and a job that crashes leaves the next one alone.
"""

import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from watermark_lab.suite.allocation import is_first_rank, worker_environment
from watermark_lab.suite.checks import Config
from watermark_lab.suite.job_folder import (
    ERROR_FILE,
    METRICS_FILE,
    check_folder,
    differences,
    has_ended,
    holding,
    read_config,
    read_metrics,
    record_failure,
    write_config,
)

INTERRUPTED = 128 + signal.SIGTERM  # the status of a worker that stopped through no fault of its own
PARENT_VARIABLE = "WATERMARK_LAB_PARENT"
# SLURM warns of the time limit with one of these. Windows has neither.
WARNINGS = [getattr(signal, name) for name in ("SIGUSR1", "SIGUSR2") if hasattr(signal, name)]
# glibc would hand every large tensor back to the kernel and fault it in again, which slows a CPU step by a tenth.
_REUSE_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31)}


class Stopped(BaseException):
    """This process was told to stop, and its worker has done so."""

    def __init__(self, number: int) -> None:
        self.number = number


def run_here(job: Config, folder: Path) -> dict[str, float] | None:
    """The job's metrics, or None if it failed. A job that has finished before is not repeated."""
    with holding(folder) if is_first_rank() else nullcontext():
        if prepare(job, folder):
            status = run_worker(folder)
            if not is_first_rank():  # A shared file system may not show it the first rank's results yet.
                return None if status else {}
            if not has_ended(folder):
                cause = f"killed by signal {-status}" if status < 0 else "interrupted"
                record_failure(folder, f"its worker was {cause}; repeat the command in the same folder to go on")
                print(f"error: the worker of {folder} was {cause}", file=sys.stderr)
    return None if (folder / ERROR_FILE).exists() else read_metrics(folder)


def prepare(job: Config, folder: Path) -> bool:
    """Gives the folder its config, and says whether there is work left."""
    check_folder(folder, job)
    (folder / ERROR_FILE).unlink(missing_ok=True)
    if read_metrics(folder) is not None and not differences(stored := read_config(folder), job):
        print(f"{folder} has already finished", file=sys.stderr)
        # The report follows this command, which may ask for other columns, vary other keys or log elsewhere.
        stored["task"]["headline"], stored["logger"] = job["task"]["headline"], job["logger"]
        stored["job"]["varied"] = job["job"]["varied"] or stored["job"]["varied"]
        write_config(folder, stored)
        return False
    (folder / METRICS_FILE).unlink(missing_ok=True)
    write_config(folder, job)
    return True


def run_worker(folder: Path) -> int:
    """Returns its exit status. A signal to this process makes the worker save and stop, and then raises `Stopped`."""
    command = [sys.executable, "-m", "watermark_lab.suite.worker", str(folder)]
    with worker_environment(read_config(folder)) as allocation:
        environment = _REUSE_MEMORY | dict(os.environ) | allocation | {PARENT_VARIABLE: str(os.getpid())}
        worker = subprocess.Popen(command, env=environment, preexec_fn=_ignore_signals if WARNINGS else None)
        received: list[int] = []
        stop = partial(_pass_on, worker, received)
        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM, *WARNINGS)}
        try:
            status = worker.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    if received:
        raise Stopped(received[0])
    if status > 0 and status != INTERRUPTED and not (folder / ERROR_FILE).exists():
        record_failure(folder, f"the worker ended with status {status}")
    return status


def _pass_on(worker: subprocess.Popen, received: list[int], number: int, _: object) -> None:
    if number == signal.SIGINT and number in received:
        worker.kill()
    elif not received:
        print("Stopping at the next checkpoint", file=sys.stderr)
        worker.terminate()
    received.append(number)


def _ignore_signals() -> None:
    """A terminal and SLURM send these to every process, and they would end the worker and its loaders unsaved."""
    for number in (signal.SIGINT, *WARNINGS):
        signal.signal(number, signal.SIG_IGN)
