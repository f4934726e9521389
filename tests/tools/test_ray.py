"""Ray runs in a network namespace that has only loopback."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from watermark_lab import BatchDetector, detect
from watermark_lab.errors import InputError
from watermark_lab.tools.batch_detector import VERDICT
from watermark_lab.tools.ray_job import _placement

pytest.importorskip("ray")
# With a process namespace too, so that nothing outlives the test.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c"]
ISOLATED += ['ip link set lo up && "$@"', "-"]


@pytest.fixture
def isolated():
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces and iproute2, to keep Ray off the network")
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # short, for the sake of Ray's socket paths
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks which cloud it is on
        env = {"HOME": home, "RAY_TMPDIR": home, "RAY_USAGE_STATS_ENABLED": "0", "AWS_EC2_METADATA_DISABLED": "true"}
        env |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_REPORT_URL": "off"}
        env |= {"RAY_worker_niceness": "0", "RAY_raylet_start_wait_time_s": "200"}  # Other tests compete for the CPU.
        yield lambda *words: subprocess.run(
            [*ISOLATED, sys.executable, *words], env=os.environ | env, capture_output=True, text=True, timeout=400
        )


def test_every_sample_is_scored_once_although_a_node_is_killed(tool, isolated, jpegs, write_tar):
    expected = {f"{shard}-{n:02}": n % 12 for shard in range(8) for n in range(48)}
    for shard in "01234567":
        write_tar(f"set/{shard}.tar", {f"{key}.jpg": jpegs[n] for key, n in expected.items() if key[0] == shard})
    done = isolated(Path(__file__).with_name("ray_cluster.py"), "scores", "detect", "set", "--out", "scores")
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"killed a node after (\d+)", done.stdout)[1]) < 8
    alone = [found.record()["score"] for found in detect(jpegs, device="cpu")]
    rows = pq.read_table("scores").to_pylist()
    assert sorted((row["key"], row["score"]) for row in rows) == [(key, alone[n]) for key, n in expected.items()]


def test_ray_data_gets_the_same_column_types_from_every_batch(jpegs):
    from ray.data.block import BlockAccessor

    for picture in (jpegs[0], jpegs[7], b"junk"):
        block = BlockAccessor.batch_to_block(BatchDetector()({"jpg": np.array([picture], object)}))
        assert block.drop_columns("jpg").schema.equals(VERDICT)


def test_workers_go_to_the_gpus_unless_the_cpu_is_named():
    cluster = {"CPU": 32, "GPU": 2}
    on_gpus, on_cpus = _placement(cluster, "auto", 100), _placement(cluster, "cpu", 100)
    assert (on_gpus["num_gpus"] * on_gpus["compute"].initial_size, on_cpus["compute"].initial_size) == (2, 32)
    assert on_cpus["num_gpus"] == 0
    with pytest.raises(InputError, match="no GPU"):
        _placement({"CPU": 32}, "cuda", 100)
