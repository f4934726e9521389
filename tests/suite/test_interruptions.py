"""A job that is stopped loses at most the steps since its last checkpoint, and then ends as if it never had been."""

import errno
import json
import os
import subprocess
import sys

import pytest
import torch

from watermark_lab.errors import InputError
from watermark_lab.suite import slurm, worker
from watermark_lab.suite.job_folder import holding, write_config
from watermark_lab.suite.launch import run_here


@pytest.fixture
def words(tiny, mishaps):
    """Six steps in two epochs, with three validations and dropout."""
    steps = ["trainer.max_steps=6", "loader.steps_per_epoch=4", "trainer.val_check_interval=2", "optim.lr=0.01"]
    small = ["data.sizes.val=1", "data.sizes.test=1", "~callbacks.figures", "trainer=cpu"]
    model = [
        "+model._target_=mishaps.Dropout",
        *(f"~model.{key}" for key in ("width", "skips", "residual", "batch_norm")),
    ]
    return [*tiny["removal"], *model, *steps, *small]


def saved_step(folder):
    return torch.load(folder / "checkpoints/last.ckpt")["global_step"]


def assert_same_end(first, second):
    for name in ("last", "best"):
        both = (torch.load(folder / f"checkpoints/{name}.ckpt")["state_dict"] for folder in (first, second))
        torch.testing.assert_close(*both, rtol=0, atol=0)
    one, other = (json.loads((folder / "metrics.json").read_text()) for folder in (first, second))
    assert all(one[name] == other[name] for name in ("val/psnr", "test/psnr", "train/steps"))


@pytest.mark.parametrize(
    ("more", "steps"),
    [
        ("", 6),
        ("trainer.accumulate_grad_batches=2 trainer.val_check_interval=4 task.monitor.mode=min", 6),
        ("callbacks=early_stopping callbacks.early_stopping.patience=1 callbacks.early_stopping.min_delta=99", 4),
    ],
)
def test_a_job_that_is_stopped_and_moved_after_every_step_ends_the_same(more, steps, job, words, mishaps, tmp_path):
    words += [*more.split(), mishaps(*(["job", step, "sigterm"] for step in range(steps)))]
    job(tmp_path / "calm", *words)
    for step in range(steps):
        with pytest.raises(SystemExit) as stopped:
            job(folder := tmp_path / f"{step}/job", *words)
        assert stopped.value.code == 143 and saved_step(folder) == step + 1 and not (folder / "metrics.json").exists()
        folder.parent.rename(tmp_path / str(step + 1))
    job(folder := tmp_path / f"{steps}/job", *words)
    assert_same_end(folder, tmp_path / "calm")


@pytest.mark.parametrize("damaged", [["last"], ["best"], ["last", "best"]])
def test_a_truncated_checkpoint_costs_only_time(damaged, job, words, mishaps, tmp_path, capsys):
    words.append(mishaps(["job", 2, "sigterm"]))
    job(tmp_path / "calm", *words)
    with pytest.raises(SystemExit):
        job(tmp_path / "job", *words)
    for name in damaged:
        os.truncate(tmp_path / f"job/checkpoints/{name}.ckpt", 1000)
    job(tmp_path / "job", *words)
    assert ("last.ckpt is damaged" in capsys.readouterr().err) == ("last" in damaged)
    assert_same_end(tmp_path / "job", tmp_path / "calm")


def test_a_full_disk_is_named_and_spares_the_last_checkpoint(job, words, mishaps, tmp_path, monkeypatch):
    with pytest.raises(SystemExit):
        job(folder := tmp_path / "job", *words, mishaps(["job", 2, "sigterm"]))

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SystemExit, match="No space left on device; make room"):
        worker.main(folder)
    assert saved_step(folder) == 3 and len(list(folder.glob("checkpoints/*"))) == 2


def test_a_diverging_job_fails_and_saves_nothing(job, tiny, tmp_path):
    with pytest.raises(InputError, match="not finite at step 2"):
        job(tmp_path, *tiny["removal"], "optim.lr=1e37")
    assert not [*tmp_path.glob("*.safetensors"), *tmp_path.glob("checkpoints/*")]


def test_one_job_holds_its_folder(compose, tiny, tmp_path):
    with holding(tmp_path), pytest.raises(InputError, match="in use by a running job"):
        run_here(compose(tmp_path, *tiny["removal"]), tmp_path)
    assert not (tmp_path / "config.yaml").exists()


def test_the_command_saves_on_sigterm_and_its_worker_ends_with_it(job, words, mishaps, tmp_path):
    words += [mishaps(["job", 2, "sigterm_to_all"], ["job", 5, "kill_launcher"])]
    command = [sys.executable, "-m", "watermark_lab", *words, "loader.workers=1", "hydra.run.dir=job"]
    # Each call returns only when the worker, which shares its pipes, has ended too.
    options = {"cwd": tmp_path, "start_new_session": True, "capture_output": True, "text": True, "timeout": 300}

    done = subprocess.run(command, **options)
    assert done.returncode == 143 and "repeat the command with hydra.run.dir=job" in done.stderr
    assert saved_step(tmp_path / "job") == 3 and "Traceback" not in done.stderr
    assert subprocess.run(command, **options).returncode == -9 and saved_step(tmp_path / "job") == 4

    job(tmp_path / "job", *words), job(tmp_path / "calm", *words)
    assert_same_end(tmp_path / "job", tmp_path / "calm")


def test_a_job_that_never_gets_further_is_not_requeued_for_ever(compose, tmp_path, monkeypatch):
    write_config(tmp_path, compose(tmp_path))
    (tmp_path / "slurm.json").write_text('{"id": "7", "log": "logs/7", "checkpoint": null, "stalls": 0}')
    monkeypatch.setattr(slurm, "_requeue", lambda _: None)
    assert [slurm._goes_on(tmp_path, "TIMEOUT") for _ in range(2)] == [True, True]
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/last.ckpt").touch()
    assert [slurm._goes_on(tmp_path, "OUT_OF_MEMORY") for _ in range(4)] == [True, True, True, False]
    assert "3 times without a new checkpoint" in (tmp_path / "error.txt").read_text()
