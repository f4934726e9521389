"""Running a job in a worker process.

The worker reads the resolved config from a file and never starts Hydra. So Lightning's DDP can relaunch its command
line for the other ranks, and a job that crashes leaves the next one alone.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

from watermark_lab.files import write_text
from watermark_lab.suite.checks import Config
from watermark_lab.suite.job_folder import (
    ERROR_FILE,
    METRICS_FILE,
    differences,
    read_config,
    read_metrics,
    write_config,
)

# glibc would hand every large tensor back to the kernel and fault it in again, which slows a CPU step by a tenth.
_REUSE_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31)}


def run_in_worker(job: Config, folder: Path) -> dict[str, float] | None:
    """The job's metrics, or None if it failed. A job that has finished before is not repeated."""
    metrics = read_metrics(folder)
    (folder / ERROR_FILE).unlink(missing_ok=True)
    if metrics is not None and not differences(stored := read_config(folder), job):
        print(f"{folder} has already finished", file=sys.stderr)
        # The report follows this command, which may ask for other columns, vary other keys or log elsewhere.
        stored["task"]["headline"], stored["logger"] = job["task"]["headline"], job["logger"]
        stored["job"]["varied"] = job["job"]["varied"] or stored["job"]["varied"]
        write_config(folder, stored)
        return metrics
    (folder / METRICS_FILE).unlink(missing_ok=True)
    write_config(folder, job)
    if status := _wait_for([sys.executable, "-m", "watermark_lab.suite.worker", str(folder)]):
        if not (folder / ERROR_FILE).exists():
            write_text(folder / ERROR_FILE, f"the worker ended with status {status}\n")
        return None
    # On a cluster every rank comes here, and only the first writes the metrics.
    return read_metrics(folder) or {}


def _wait_for(command: list[str]) -> int:
    with subprocess.Popen(command, env=_REUSE_MEMORY | dict(os.environ)) as worker:

        def stop(*_: object) -> None:
            worker.terminate()
            raise KeyboardInterrupt

        # Otherwise a terminated sweep would leave its worker training. A cluster's launcher has its own handler.
        if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
            return worker.wait()
        signal.signal(signal.SIGTERM, stop)
        try:
            return worker.wait()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
