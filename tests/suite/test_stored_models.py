import multiprocessing
from functools import partial

import pandas as pd
import pytest
from omegaconf import OmegaConf
from torch.utils.data import DataLoader

from watermark_lab.errors import InputError
from watermark_lab.nn.weights import load_network
from watermark_lab.suite.jobs import read_config
from watermark_lab.suite.ship import ship
from watermark_lab.training import datamodule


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


def test_a_stored_config_that_names_no_optimiser_is_adamw(job, compose, tiny, tmp_path):
    job(tmp_path, *tiny["removal"])
    config = read_config(tmp_path)
    del config["optim"]["method"]
    OmegaConf.save(config, tmp_path / "config.yaml")
    assert compose(tmp_path, *tiny["removal"])["optim"]["method"] == "adamw"
    with pytest.raises(InputError, match=r"another config \(optim\.method\)"):
        compose(tmp_path, *tiny["removal"], "optim.method=muon")


def test_a_fine_tuned_model_keeps_its_own_settings_and_ships(job, tmp_path):
    small = ["logger=csv", "trainer.max_steps=1", "loader.batch_size=2", "data.sizes.val=1", "data.sizes.test=1"]
    job(tmp_path / "job", "task=detection", "weights=shipped", *small)
    config = read_config(tmp_path / "job")
    assert (config["job"]["name"], config["datamodule"]["working_side"]) == ("detection mark_net", 512)
    ship(tmp_path / "job", tmp_path)
    assert load_network("detection", tmp_path / "detection.safetensors").working_side == 512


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
