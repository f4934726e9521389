import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from omegaconf import OmegaConf

from watermark_lab.cli.main import main


def test_a_sweep_logs_one_run_per_job_survives_a_failure_and_resumes(suite, tiny, tmp_path, wandb_run):
    words = [*tiny["removal"], "-m", "logger=wandb", "trainer.log_every_n_steps=1", "model.width=2,oops,3"]
    done = suite(*words, "hydra.sweep.dir=sweep")

    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "job 1 (model.width=oops) failed: wrong model" in done.stderr and "wandb sync" in done.stderr
    assert len([line for line in done.stdout.splitlines() if line.startswith("|")]) == 2 + 3
    first, last = (wandb_run(tmp_path / "sweep" / number) for number in "02")
    assert (first["name"], last["name"]) == ("model.width=2", "model.width=3")
    assert first["group"] == last["group"] != "" and first["id"] != last["id"]
    assert last["config"]["model"]["width"] == 3 and last["exit"] == [0]
    assert {"train/loss", "train/lr", "val/psnr", "test/psnr", "test/examples"} <= last["history"]
    comparison = wandb_run(tmp_path / "sweep/report")
    assert comparison["group"] == first["group"] and {"comparison", "metrics", "examples"} <= comparison["history"]
    (table,) = (tmp_path / "sweep/report/wandb").glob("offline-run-*/files/media/table/*.json")
    assert [row[1] for row in json.loads(table.read_text())["data"]] == ["2", "oops", "3"]
    for name in ("config.yaml", "weights.safetensors", "checkpoints/best.ckpt", "figures/test_examples.png"):
        assert (tmp_path / "sweep/2" / name).stat().st_size

    report = CliRunner().invoke(main, ["report", str(tmp_path / "sweep")])
    psnr = json.loads((tmp_path / "sweep/2/metrics.json").read_text())["test/psnr"]
    assert f"{psnr:.4g}" in report.stdout
    assert pd.read_csv(tmp_path / "sweep/report/results.csv")["psnr"][2] == pytest.approx(psnr)

    again = suite(*words[:-1], "model.width=2", "hydra.run.dir=sweep/0", "hydra.sweep.dir=sweep")
    assert "already finished" in again.stderr
    other = suite(*tiny["removal"], "seed=5", "hydra.run.dir=sweep/0")
    assert other.returncode == 1 and "another config" in other.stderr


def test_detection_sends_its_curve_and_pictures_to_wandb(job, tiny, tmp_path, wandb_run, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    job(tmp_path, *tiny["detection"], "logger=wandb", "+logger.tags=[a,2]", "logger.group=g", "logger.notes=why")
    run = wandb_run(tmp_path)
    assert {"test/ap50", "test/examples", "test/ap_against_iou_table"} <= run["history"]
    assert (run["tags"], run["group"], run["notes"]) == (["a", "2"], "g", "why")


def test_a_search_picks_its_best_trial_by_validation_and_resumes(suite, tiny, tmp_path):
    words = [*tiny["removal"], "experiment=search", "hydra.sweeper.n_trials=2", "hydra.sweep.dir=search", "-m"]
    done = suite(*words)

    assert done.returncode == 0, done.stderr
    trials = pd.read_csv(tmp_path / "search/report/results.csv")
    best = OmegaConf.load(tmp_path / "search/optimization_results.yaml").best_params
    assert trials["optim.lr"].nunique() == trials["loss.alpha"].nunique() == 2
    assert best["optim.lr"] == pytest.approx(trials["optim.lr"][trials["val/psnr"].idxmax()])
    assert suite(*words).stderr.count("already finished") == 2


def test_a_search_outlives_a_failed_trial(suite, tiny):
    done = suite(*tiny["removal"], "experiment=search", "hydra.sweeper.n_trials=1", "model.width=oops", "-m")
    assert done.returncode == 1 and "Traceback" not in done.stderr and "job 0" in done.stderr and "|" in done.stdout


def test_a_finished_sweep_shows_the_columns_that_are_asked_for_now(suite, tiny):
    words = [*tiny["removal"], "hydra.sweep.dir=sweep", "-m"]
    assert "sharpness" in suite(*words, "task.headline=[sharpness]").stderr
    again = suite(*words, "task.headline=[rmsew]")
    assert again.returncode == 0 and "already finished" in again.stderr and "| rmsew" in again.stdout


def test_the_whole_sweep_is_checked_before_its_first_job(suite, tiny, tmp_path):
    done = suite("-m", *tiny["removal"], "optim.lr=0.1,-1", "hydra.sweep.dir=sweep")
    assert done.returncode == 1 and not (tmp_path / "sweep").exists()
    assert done.stderr.count("\n") == 1 and "optim.lr must be a number above 0, not -1" in done.stderr


def test_two_processes_in_a_submitit_sweep_test_like_one(suite, job, tiny, tmp_path):
    words = [*tiny["removal"], "data.sizes.test=5", "optim.lr=0.05"]
    done = suite(
        *words, "trainer=ddp", "trainer.accelerator=cpu", "hydra/launcher=submitit_local", "hydra.sweep.dir=s", "-m"
    )
    assert done.returncode == 0, done.stderr
    two = json.loads((tmp_path / "s/0/metrics.json").read_text())

    one = job(tmp_path / "one", *words, "train=false", f"ckpt_path={tmp_path / 's/0/checkpoints/best.ckpt'}")

    tested = {name: value for name, value in one.items() if name.startswith("test/")}
    assert tested["test/gain"] != 0 and tested == pytest.approx({name: two[name] for name in tested}, abs=1e-6)


def test_two_slurm_nodes_share_one_job(tiny, tmp_path, unused_port):
    words = [*tiny["removal"], "trainer=ddp", "trainer.accelerator=cpu", "trainer.devices=1", "trainer.num_nodes=2"]
    cluster = {"SLURM_NTASKS": "2", "SLURM_JOB_NAME": "test", "SLURM_JOB_ID": "7", "SLURM_LOCALID": "0"}
    cluster |= {
        "SLURM_NNODES": "2",
        "SLURM_NTASKS_PER_NODE": "1",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(unused_port),
    }
    nodes = [
        subprocess.Popen(
            [sys.executable, "-m", "watermark_lab", *words, f"hydra.run.dir={tmp_path}"],
            env={**os.environ, **cluster, "SLURM_PROCID": rank, "SLURM_NODEID": rank},
        )
        for rank in "01"
    ]
    assert [node.wait(400) for node in nodes] == [0, 0]
    assert json.loads((tmp_path / "metrics.json").read_text())["train/steps"] == 2
