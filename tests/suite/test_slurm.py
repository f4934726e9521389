"""Sweeps on a real SLURM with two nodes, which each test starts for itself."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from watermark_lab.nn.weights import read_weights
from watermark_lab.suite.job_folder import read_config, write_config

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "mungekey", "ip", "unshare", "nsenter")
ISOLATED = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
SUITE = (sys.executable, "-m", "watermark_lab")
ON_CPUS = ("cluster=slurm", "cluster.gpus=0", "cluster.cpus=1", "hydra.sweep.dir=sweep")
# Both ranks run all the jobs in one process each, which spares the imports.
UNDISTURBED = (
    "import sys, pathlib; from watermark_lab.suite import worker\nfor f in sys.argv[1:]: worker.run(pathlib.Path(f))"
)


@pytest.fixture
def login_node(tmp_path):
    """Starts a command there, in `tmp_path`."""
    from matplotlib import get_cachedir

    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        pytest.skip(f"{', '.join(missing)} not found; .ci/run names the packages")
    if os.geteuid() or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("a SLURM of the test's own needs root, and the right to make namespaces")
    (folder := tmp_path / "slurm").mkdir()
    env = {**os.environ, "SLURM_CONF": f"{folder}/slurm.conf", "HOME": str(tmp_path), "MPLCONFIGDIR": get_cachedir()}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": env, "text": True}
    with subprocess.Popen([*ISOLATED, "sh", Path(__file__).with_name("two_nodes.sh")], cwd=folder, **pipes) as slurm:
        assert slurm.stdout.readline() == "up\n", f"SLURM did not start; see {folder}"
        spaces = {"net": "net", "uts": "uts", "mount": "mnt", "pid": "pid_for_children"}
        enter = ["nsenter", *(f"--{flag}=/proc/{slurm.pid}/ns/{name}" for flag, name in spaces.items())]
        yield lambda *words: subprocess.Popen(
            [*enter, "env", f"--chdir={tmp_path}", *map(str, words)], stderr=subprocess.STDOUT, **pipes
        )


def ended(process, seconds=600):
    output = process.communicate(timeout=seconds)[0]
    return process.returncode, output


@pytest.mark.parametrize(
    ("rates", "plan"),
    [
        pytest.param("1e-2", [[0, 2, "warning"], [0, 5, "kill"]], id="two_jobs"),
        pytest.param(
            "1e-4,3e-4,1e-3,3e-3,1e-2,2e-2,3e-2",
            [[0, 2, "time_limit"], [2, 4, "requeue"], [4, 5, "kill"], [5, 5, "kill_launcher"]],
            id="eight_jobs",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_disturbed_sweep_ends_like_an_undisturbed_one(rates, plan, login_node, mishaps, tiny, tmp_path, wandb_run):
    words = [*tiny["removal"], "logger=wandb", "trainer.max_steps=8", "trainer.val_check_interval=4", mishaps(*plan)]
    cluster = [*ON_CPUS, "cluster.nodes=2", "cluster.minutes=4", "hydra.launcher.signal_delay_s=60"]
    status, output = ended(login_node(*SUITE, *words, *cluster, f"optim.lr={rates},1e37"), 300 * len(plan) ** 2)

    sweep, count = tmp_path / "sweep", len(rates.split(","))
    assert status == 1 and "Traceback" not in output and output.count(" failed: ") == 1, output
    assert f"job {count} (optim.lr=1e+37) failed: the loss is not finite" in output
    assert output.count("wandb sync") == 1 and "wandb sync sweep/*/wandb\n" in output
    for job, step, mishap in plan:
        assert (sweep / f"{job}/{mishap}-at-{step}").exists()
        log = next(Path(json.loads((sweep / f"{job}/slurm.json").read_text())["log"]).glob("*_0_log.err"))
        assert "kill" in mishap or f"Saved step {step + 1}" in log.read_text()

    runs = []
    for job in map(str, range(count + 1)):
        segments = [wandb_run(sweep / job, n) for n, _ in enumerate(sweep.glob(f"{job}/wandb/offline-run-*"))]
        assert len({one["id"] for one in segments}) == 1 and all(one["resumes"] for one in segments)
        runs.append(segments[-1])
    assert len({run["id"] for run in runs}) == count + 1 and len({run["group"] for run in runs}) == 1
    assert [run["exit"] for run in runs] == [[0]] * count + [[1]]

    calm = [tmp_path / f"calm/job{job}" for job in range(count)]
    for job, folder in enumerate(calm):
        csv = {"_target_": "pytorch_lightning.loggers.CSVLogger"}
        write_config(folder, read_config(sweep / str(job)) | {"logger": csv})
    status, output = ended(login_node("srun", "-N2", "--ntasks-per-node=1", sys.executable, "-c", UNDISTURBED, *calm))
    assert status == 0, output
    for job, folder in enumerate(calm):
        both = (folder, sweep / str(job))
        torch.testing.assert_close(*(read_weights("removal", one)[1] for one in both), rtol=0, atol=0)
        first, second = (json.loads((one / "metrics.json").read_text()) for one in both)
        assert all(second[name] == first[name] for name in first if name.startswith(("test/", "val/", "train/steps")))


def test_a_repeated_command_waits_for_the_queued_job_and_names_it_when_it_is_cancelled(login_node, tiny):
    command = [*SUITE, *tiny["removal"], *ON_CPUS, "+hydra.launcher.additional_parameters.hold=true"]
    first = login_node("sh", "-c", 'echo $$; exec "$@"', "sh", *command)
    pid = first.stdout.readline().strip()
    assert any("Submitted 1 job" in line for line in first.stdout)
    ended(login_node("sh", "-c", f"kill -9 {pid}"))

    again = login_node(*command)
    assert any("already in the queue" in line for line in again.stdout)
    (job_id,) = ended(login_node("squeue", "--noheader", "--format=%i"))[1].split()
    ended(login_node("scancel", job_id))
    status, output = ended(again)
    assert status == 1 and "job 0 (removal unet) failed: it was cancelled" in output


@pytest.mark.slow
def test_a_job_in_the_users_own_script_requeues_itself(login_node, mishaps, tiny, tmp_path):
    words = [*tiny["removal"], "trainer.max_steps=4", mishaps(["job", 1, "warning"]), "hydra.run.dir=job"]
    (tmp_path / "job.sh").write_text(f"#!/bin/sh\n#SBATCH --ntasks-per-node=1\nsrun {shlex.join([*SUITE, *words])}\n")
    ended(login_node("sh", "-c", 'sbatch job.sh; while [ -n "$(squeue --noheader)" ]; do sleep 2; done'))
    assert (tmp_path / "job/warning-at-1").exists() and (tmp_path / "job/slurm.json").exists()
    assert json.loads((tmp_path / "job/metrics.json").read_text())["train/steps"] == 4
