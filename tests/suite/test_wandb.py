"""Runs are offline, or aimed at a loopback port on which nothing listens."""

import pytest
import wandb

from watermark_lab.suite.job_folder import write_config
from watermark_lab.suite.wandb_runs import print_sync_command, run_name


@pytest.fixture
def unreachable(monkeypatch, unused_port, tmp_path):
    """A user who is logged in, on a node without internet."""
    settings = {"BASE_URL": f"http://127.0.0.1:{unused_port}", "API_KEY": "0" * 40, "INIT_TIMEOUT": "2"}
    for name, value in (settings | {"ERROR_REPORTING": "false"}).items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    monkeypatch.setenv("HOME", str(tmp_path))
    wandb.teardown()
    yield
    wandb.teardown()


def test_an_unreachable_server_means_one_offline_run(unreachable, job, tiny, mishaps, tmp_path, wandb_run, capsys):
    words = [
        *tiny["removal"],
        "logger=wandb",
        "model=encoder_decoder",
        mishaps(["my job", 5, "sigterm"]).replace("my job", "'my job'"),
    ]
    words += ["trainer.max_steps=8", "trainer.val_check_interval=2", "task.monitor.mode=min"]
    with pytest.raises(SystemExit):
        job(folder := tmp_path / "my job", *words)
    metrics = job(folder, *words)
    assert capsys.readouterr().err.count("W&B goes offline") == 1

    first, last = wandb_run(folder, 0), wandb_run(folder, 1)
    assert first["id"] == last["id"] and first["resumes"] and last["resumes"] and last["exit"] == [0]
    assert last["config"]["job"]["choices"].items() >= {"model": "encoder_decoder", "loss": "l1"}.items()
    assert all(last["summary"][name] == metrics[name] for name in ("val/psnr", "train/samples_per_second"))
    print_sync_command(folder)
    assert f"wandb sync '{folder}'/wandb\n" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("overrides", "name"),
    [
        ("model=encoder_decoder loss=l1 logger.notes=why seed=3", "removal encoder_decoder loss=l1 seed=3"),
        ("task=detection", "detection retinanet"),
        ("seed=3 logger.name=mine", "mine"),
    ],
)
def test_a_single_run_is_named_after_what_was_chosen(overrides, name, compose, tmp_path):
    assert run_name(compose(tmp_path, *overrides.split())) == name


def test_a_retested_model_keeps_the_choices_that_it_was_trained_with(compose, tmp_path):
    write_config(tmp_path, compose(tmp_path, "model=encoder_decoder", "loss=l1"))
    choices = compose(tmp_path / "again", "train=false", f"weights={tmp_path}")["job"]["choices"]
    assert (choices["model"], choices["loss"], choices["data"]) == ("encoder_decoder", "l1", "builtin")
