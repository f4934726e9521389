import multiprocessing
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import torch
from omegaconf import OmegaConf
from torch.utils.data import DataLoader

from watermark_lab.errors import InputError
from watermark_lab.nn.weights import load_network, read_weights
from watermark_lab.suite.assembly import assemble
from watermark_lab.suite.job_folder import read_config
from watermark_lab.suite.report import write_report
from watermark_lab.suite.ship import ship
from watermark_lab.training import datamodule

GOLDEN = Path(__file__).parents[1] / "golden"


def test_a_run_is_extended_only_with_its_own_settings(job, tiny, tmp_path):
    job(tmp_path, *tiny["removal"])
    longer = [*tiny["removal"], "trainer.max_steps=4", f"ckpt_path={tmp_path / 'checkpoints/last.ckpt'}"]
    with pytest.raises(InputError, match=r"another config \(seed\)"):
        job(tmp_path, *longer, "seed=1")
    assert job(tmp_path, *longer)["train/steps"] == 4


def test_muon_resumes_only_as_muon(job, tiny, tmp_path):
    settings = [*tiny["removal"], "model.width=8"]
    job(tmp_path / "first", *settings, "optim.method=muon")
    longer = [*settings, "trainer.max_steps=4", f"ckpt_path={tmp_path / 'first/checkpoints/last.ckpt'}"]
    with pytest.raises(InputError, match=r"add optim\.method=muon"):
        job(tmp_path / "refused", *longer)
    assert job(tmp_path / "second", *longer, "optim.method=muon")["train/steps"] == 4


def test_a_checkpoint_goes_on_with_the_optimiser_settings_that_are_asked_for(job, tiny, tmp_path):
    job(tmp_path / "first", *tiny["removal"])
    changed = ["optim.weight_decay=0.25", "optim.lr=0.5", "optim.schedule=[[0,1],[1,1]]", "trainer.max_steps=3"]
    job(tmp_path / "second", *tiny["removal"], *changed, f"ckpt_path={tmp_path / 'first/checkpoints/last.ckpt'}")
    (group,) = torch.load(tmp_path / "second/checkpoints/last.ckpt")["optimizer_states"][0]["param_groups"]
    assert (group["weight_decay"], group["lr"]) == (0.25, 0.5)


@pytest.mark.parametrize("names_optimiser", [True, False])
def test_a_job_folder_of_release_0_1_resumes_and_is_reported(names_optimiser, job, compose, tmp_path):
    (tmp_path / "checkpoints").mkdir()
    shutil.copy(GOLDEN / "checkpoint-v1.ckpt", tmp_path / "checkpoints/last.ckpt")
    stored = OmegaConf.load(GOLDEN / "job-config-v1.yaml")
    if not names_optimiser:
        del stored.optim.method
    OmegaConf.save(stored, tmp_path / "config.yaml")
    words = list(stored.job.overrides)

    assert "| job" in write_report(tmp_path)
    for other in ("optim.method=muon", "scheduler=cosine", "callbacks=early_stopping", "data.recipe.opacity=[0.1,0.2]"):
        with pytest.raises(InputError, match="another config"):
            compose(tmp_path, *words, other)
    assert job(tmp_path, *words)["train/steps"] == 5
    assert pd.read_csv(tmp_path / "history/version_0/metrics.csv")["step"].min() > 0


def test_a_fine_tuned_model_keeps_its_own_settings_and_ships(job, compose, tmp_path):
    small = ["logger=csv", "trainer.max_steps=1", "loader.batch_size=2", "data.sizes.val=1", "data.sizes.test=1"]
    job(tmp_path / "job", "task=detection", "weights=shipped", *small)
    config = read_config(tmp_path / "job")
    assert config["job"]["name"] == "detection mark_net"
    assert assemble(compose(tmp_path / "next", "task=detection", "weights=shipped"))[1].working_side == 512
    ship(tmp_path / "job", tmp_path)
    assert load_network("detection", tmp_path / "detection.safetensors").working_side == 512


@pytest.mark.parametrize(
    ("task", "data"), [("detection", "data=builtin task.mosaic=true"), ("removal", "data=builtin"), ("retrieval", "")]
)
def test_a_release_experiment_starts_from_the_shipped_weights(task, data, compose, tmp_path):
    module, _ = assemble(compose(tmp_path, f"experiment=release_{task}", "weights=shipped", *data.split()))
    torch.testing.assert_close(module.network.state_dict(), read_weights(task)[1], check_dtype=False)


def test_l1_stays_l1_in_a_sweep_of_alpha_and_workers_may_be_spawned(job, tiny, tmp_path, monkeypatch):
    def loader(samples, **options):
        spawned = partial(DataLoader, multiprocessing_context=multiprocessing.get_context("spawn"))
        return (
            spawned(samples, **options | {"num_workers": 1})
            if samples.split == "train"
            else DataLoader(samples, **options)
        )

    monkeypatch.setattr(datamodule, "DataLoader", loader)
    job(tmp_path, *tiny["removal"], "loss.alpha=1e-5", "trainer.log_every_n_steps=1")
    assert pd.read_csv(tmp_path / "history/version_0/metrics.csv")["train/l1_share"].dropna().tolist() == [1, 1]
