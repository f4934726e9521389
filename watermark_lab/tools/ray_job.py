"""Running a `ShardJob` on Ray Data, which places the workers and repeats the shards of one that dies."""

from __future__ import annotations

import logging
import os
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from watermark_lab.errors import InputError
from watermark_lab.shards.listing import Shard
from watermark_lab.tools.detect_shards import Report, ShardJob
from watermark_lab.tools.records import Record

_WORKERS_PER_GPU = 4  # One process cannot decode as fast as a GPU detects.


def run_on_ray(job: ShardJob, shards: Iterable[Shard], address: str) -> Iterator[tuple[Report, list[Record]]]:
    """Each shard's report as it finishes, with its rows unless they go to a file. `address` may be "local"."""
    if not find_spec("ray"):
        raise InputError("--ray needs Ray: pip install 'watermark-lab[ray]'")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":  # Listen on loopback only, as Ray does on a Mac.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    if not (items := [{"shard": pickle.dumps(shard)} for shard in shards]):
        return
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, include_dashboard=False)
    except Exception as error:  # Ray raises a bare one if a node is slow to start.
        raise InputError(f"--ray {address}: {' '.join(str(error).split())}") from error
    try:
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        reports = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
            _Worker,
            fn_constructor_args=(job, Path.cwd()),
            batch_size=1,
            **_placement(ray.cluster_resources(), job.scorer.device, len(items)),
        )
        for row in reports.iter_rows():
            if isinstance(answer := pickle.loads(row["answer"]), InputError):
                raise answer
            yield answer
    finally:
        ray.shutdown()


def _placement(resources: dict[str, float], device: str, shards: int) -> dict[str, Any]:
    import ray

    on_gpus = device != "cpu" and resources.get("GPU", 0) > 0
    if device not in ("auto", "cpu") and not on_gpus:
        raise InputError(f"--device {device}: this Ray cluster has no GPU")
    room = resources["GPU"] * _WORKERS_PER_GPU if on_gpus else resources.get("CPU", 1)
    # From one worker, so that a cluster that has lost a node still goes on.
    pool = ray.data.ActorPoolStrategy(
        min_size=1, max_size=shards, initial_size=max(1, min(shards, int(room))), max_tasks_in_flight_per_actor=1
    )
    return {"compute": pool, "num_cpus": 1, "num_gpus": 1 / _WORKERS_PER_GPU if on_gpus else 0}


class _Worker:
    def __init__(self, job: ShardJob, folder: Path) -> None:
        import ray

        self._job = job if ray.get_gpu_ids() else replace(job, scorer=replace(job.scorer, device="cpu"))
        if folder.is_dir():  # Relative paths then mean what they meant to the user.
            os.chdir(folder)

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        return {"answer": [pickle.dumps(self._answer(pickle.loads(shard))) for shard in batch["shard"]]}

    def _answer(self, shard: Shard) -> tuple[Report, list[Record]] | InputError:
        rows: list[Record] = []
        try:
            return self._job.run(shard, rows.append if self._job.out is None else lambda row: None), rows
        except InputError as error:  # which Ray would wrap in a traceback
            return error
