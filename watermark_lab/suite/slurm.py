"""Running a sweep's jobs on SLURM, until each has finished or failed for a reason of its own.

A job is its folder: SLURM's tasks are given nothing else, and the folder says how the job ended. When the tasks are
gone, the batch script runs this module, which requeues an unfinished job. So nothing depends on the submitting process.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.suite.allocation import is_first_rank
from watermark_lab.suite.checks import Config
from watermark_lab.suite.job_folder import (
    ERROR_FILE,
    LAST_CHECKPOINT,
    differences,
    has_ended,
    holding,
    read_config,
    read_metrics,
    record_failure,
)
from watermark_lab.suite.launch import Stopped, prepare, run_worker

_RECORD_FILE = "slurm.json"
_MOST_STALLS = 3  # attempts in a row that may end without a new checkpoint
_ENDED = {"BOOT_FAIL", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
_SHARED_OPTIONS = {"name", "timeout_min", "mem_gb", "nodes", "cpus_per_task", "gpus_per_node", "tasks_per_node"}
# When one task has ended, the others get this long to close their logs. They may be waiting for it instead.
_SRUN_OPTIONS = ["--kill-on-bad-exit=0", "--wait=60"]


def run_on_slurm(jobs: Mapping[Path, tuple[Config, Config]]) -> None:
    """Takes each folder's config and launcher options. Jobs that are in the queue already are only waited for."""
    states = _states() if any(_record(folder) for folder in jobs) else {}
    if states is None:
        raise InputError("squeue fails, so it is not known which of the jobs are still in the queue")
    waiting, arrays = [], defaultdict(list)
    for folder, (job, options) in jobs.items():
        if states.get(_record(folder).get("id", ""), "CANCELLED") not in {*_ENDED, "CANCELLED"}:
            if keys := differences(read_config(folder), job):
                raise InputError(f"{folder} holds a queued job with another config ({', '.join(keys)})")
            print(f"{folder} is already in the queue", file=sys.stderr)
            waiting.append(folder)
            continue
        with holding(folder):
            if prepare(job, folder):
                arrays[json.dumps(options)].append(folder)
    for text, folders in arrays.items():
        _submit(folders, json.loads(text))
        waiting += folders
    try:
        _wait_for(waiting)
    except KeyboardInterrupt:
        print(f"\nThe jobs stay in the queue. To end them: scancel {_array_ids(waiting)}", file=sys.stderr)
        raise


def _submit(folders: list[Path], options: Config) -> None:
    import submitit

    del options["_target_"], options["max_num_timeout"]
    # Since SLURM 22.05, srun does not take this from sbatch.
    cpus = [f"--cpus-per-task={options['cpus_per_task']}"] if options["cpus_per_task"] else []
    options["srun_args"] = [*_SRUN_OPTIONS, *cpus, *(options.get("srun_args") or ())]
    options["additional_parameters"] = {"requeue": True} | options["additional_parameters"]
    options["teardown"] = [shlex.join([sys.executable, "-m", __name__, *map(str, folders)])]
    try:
        executor = submitit.AutoExecutor(options.pop("submitit_folder"), cluster="slurm")
        executor.update_parameters(**{k if k in _SHARED_OPTIONS else f"slurm_{k}": v for k, v in options.items()})
        submitted = executor.map_array(run_task, folders)
    except (RuntimeError, NameError, AssertionError) as error:  # submitit's ways to refuse
        raise InputError(f"cannot submit to SLURM: {' '.join(str(error).split())}") from error
    for folder, job in zip(folders, submitted, strict=True):
        record = {"id": job.job_id, "log": str(job.paths.folder), "checkpoint": _saved_at(folder), "stalls": 0}
        write_text(folder / _RECORD_FILE, json.dumps(record))
    print(f"Submitted {len(folders)} job(s) to SLURM as {_array_ids(folders)}", file=sys.stderr)


def _wait_for(folders: list[Path]) -> None:
    """Asks squeue, since a cluster need not have accounting, and less and less often."""
    started = time.monotonic()
    while folders:
        time.sleep(min(2 + (time.monotonic() - started) / 20, 60))
        if (states := _states()) is not None:
            folders = [folder for folder in folders if _goes_on(folder, states.get(_record(folder)["id"]))]


def _goes_on(folder: Path, state: str | None) -> bool:
    if state not in {*_ENDED, "CANCELLED", None}:
        return True
    if has_ended(folder):
        return False
    if state in _ENDED:  # SLURM ended the batch script before it could requeue the job.
        return restart(folder, _record(folder)["id"])
    record_failure(folder, "it was cancelled or left the queue; repeat the command in the same folder to go on")
    return False


def run_task(folder: Path) -> None:
    """What each of SLURM's tasks does."""
    if read_metrics(folder) is None:
        with holding(folder) if is_first_rank() else nullcontext(), suppress(Stopped):
            (folder / ERROR_FILE).unlink(missing_ok=True)
            run_worker(folder)


def restart(folder: Path, job_id: str) -> bool:
    """Requeues an interrupted job, or records why not."""
    record, saved_at = _record(folder), _saved_at(folder)
    stalls = record.get("stalls", 0) + 1 if saved_at == record.get("checkpoint") else 0
    write_text(folder / _RECORD_FILE, json.dumps(record | {"checkpoint": saved_at, "stalls": stalls}))
    if stalls >= _MOST_STALLS:
        cause = f"it was stopped {stalls} times without a new checkpoint, perhaps for lack of time or memory"
    elif refusal := _requeue(job_id):
        cause = f"it was stopped, and SLURM did not requeue it ({refusal})"
    else:
        return True
    record_failure(folder, f"{cause}; see {record.get('log', 'its output')}")
    return False


def _requeue(job_id: str) -> str | None:
    """Returns why SLURM refused, if it did."""
    done = subprocess.run(["scontrol", "requeue", job_id], capture_output=True, text=True)
    return done.stderr.strip() if done.returncode else None


def _states() -> dict[str, str] | None:
    """Of this user's jobs, by their id. None while the controller does not answer."""
    command = ["squeue", "--me", "--all", "--array", "--noheader", "--states=all", "--format=%i %T"]
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError as error:
        raise InputError("this machine has no SLURM: squeue is not found") from error
    return None if done.returncode else dict(line.split() for line in done.stdout.splitlines())


def _record(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / _RECORD_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _saved_at(folder: Path) -> int | None:
    return (folder / LAST_CHECKPOINT).stat().st_mtime_ns if (folder / LAST_CHECKPOINT).exists() else None


def _array_ids(folders: list[Path]) -> str:
    return " ".join(sorted({_record(folder)["id"].partition("_")[0] for folder in folders}))


def _after_tasks(folder: Path) -> None:
    job_id = _record(folder)["id"]
    # A job that SLURM is cancelling or requeueing is no longer running.
    if not has_ended(folder) and (_states() or {}).get(job_id) == "RUNNING":
        restart(folder, job_id)
    sys.exit(read_metrics(folder) is None)  # so that SLURM's own record of the job is true


if __name__ == "__main__":
    _after_tasks(Path(sys.argv[1 + int(os.environ.get("SLURM_ARRAY_TASK_ID", 0))]))
