import re

import pandas as pd
import pytest
import torch
from omegaconf import OmegaConf

from watermark_lab.errors import InputError
from watermark_lab.nn.weights import families
from watermark_lab.suite.config import ROOT
from watermark_lab.suite.hardware import loader_workers, trainer_options


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("task=detection model=unet", "unet is not one for task=detection"),
        ("task=detection loss=l1", "no choice of loss"),
        ("task=retrieval data=builtin", "not one for task=retrieval"),
        ("data=folder", "needs data.root="),
        ("data=folder data.root=/no/such/folder", "data.root does not exist"),
        ("data=folder data.root={empty}", "holds 0 pictures"),
        ("loss.alpha=-1", "loss.alpha must be"),
        ("loss=l1 loss.l1=0", "needs a positive weight"),
        ("trainer.max_time=15", "DD:HH:MM:SS"),
        ("loss=l1 +trainer.no_such_key=1", "no_such_key"),
        ("+model.depth=3", "depth"),
        ("data.recipe.opacity=[0.5,2]", "opacity must be a range"),
        ("data.sizes.test=null", "data.sizes must be numbers"),
        ("task.large_crop=192", "height, width"),
        ("data/recipe=wild data.recipe.restage=70", "a share from 0 to 1"),
        ("task=detection task.false_alarms=2", "a share from 0 to 1"),
        ("train=false", "needs a model to test"),
        ("ckpt_path={empty}", "not a whole watermark_lab checkpoint"),
        ("task=detection task.iou_thresholds=50", "between 0 and 1"),
        ("model.width=0", "model.width must be a whole number above 0"),
        ("task=retrieval model.widths=[4,0,4,4]", "a layer has no channels"),
        ("task=detection model=yolov2 model.pretrained=false model.stride=7", "wrong model config"),
        ("+epochs=3", "epochs would have no effect"),
        ("+loader.shuffle=true", "loader.shuffle would have no effect"),
        ("+task.margin=3", "task.margin would have no effect"),
        ("+data.root={empty}", "data.root would have no effect"),
        ("+data.sizes.train=100", "data.sizes.train would have no effect"),
        ("+optim.scheduler=cosine", "scheduler=NAME"),
        ("scheduler=cosine optim.schedule=[[0,1],[1,0]]", "optim.schedule would have no effect"),
        ("optim._target_=torch.optim.Adam optim.method=muon", "optim.method would have no effect"),
        ("optim.schedule=[[1,1],[0,0]]", "in order"),
        ("+optim.momentum=0.9", "momentum"),
        ("+scheduler.gamma=0.9", "gamma"),
        ("+callbacks.stop.patience=2", "callbacks.stop must be an entry"),
        ("loss=l1 +callbacks.stop._target_=no_such.Stop", "no_such"),
        ("loss=l1 +callbacks.stop._target_=torch.nn.ReLU", "is not a pytorch_lightning.Callback"),
        ("loss=l1 +logger.tags=[a]", "tags"),
        ("loss=l1 logger=tensorboard +logger.tags=[a]", "tags"),
        ("loss=l1 +trainer.logger=false", "the suite sets logger"),
        ("loss=l1 +loss.edges=1", "edges"),
    ],
)
def test_a_wrong_config_gets_a_one_line_cause(overrides, cause, job, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=re.escape(cause)) as raised:
        job(tmp_path / "job", "logger=csv", *overrides.format(empty=tmp_path / "empty").split())
    assert "\n" not in str(raised.value) and not (tmp_path / "job/checkpoints").exists()


@pytest.mark.parametrize("size", ["small", "paper"])
@pytest.mark.parametrize("path", sorted((ROOT / "experiments").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_job_of_every_experiment_composes(path, size, compose, tmp_path):
    experiment = OmegaConf.load(path)
    needed = [f"size={size}", *[f"data.root={tmp_path}"] * ("data.root" in path.read_text() or "baseline" in path.stem)]
    needed += ["task.detector=shipped"] * (path.stem == "paper_removal")
    swept = OmegaConf.select(experiment, "hydra.sweeper.params", default={"seed": 0})
    for key, values in swept.items():
        for value in re.findall(r"\de-\d", values) if "interval" in str(values) else str(values).split(","):
            config = compose(tmp_path / "job", f"experiment={path.stem}", f"{key}={value}", *needed)
            assert config["model"]["family"] in families(config["task"]["name"])


@pytest.mark.parametrize(
    ("overrides", "weight"),
    [("model=unet", 0), ("model=matte_net", 0.1), ("model=matte_net loss=l1", 0.1), ("model=matte_net loss=matte", 1)],
)
def test_a_model_that_predicts_a_matte_is_taught_it_by_default(overrides, weight, compose, tmp_path):
    assert compose(tmp_path, *overrides.split())["loss"]["matte"] == weight


def test_a_path_may_start_at_home(compose, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "plates").mkdir()
    config = compose(tmp_path / "job", "task=retrieval", "data=annotated", "data.root='~/plates'")
    assert config["data"]["root"] == str(tmp_path / "plates")


def test_the_papers_settings_are_an_experiment(compose, tmp_path):
    with pytest.raises(InputError, match=r"task\.detector must be"):
        compose(tmp_path, "experiment=paper_removal", "data.root=voc")
    config = compose(tmp_path, "experiment=paper_removal", "data.root=voc", "task.detector=shipped")
    assert (config["optim"]["lr"], config["loader"]["batch_size"], config["loss"]["alpha"]) == (2e-4, 1, 1e-6)
    assert config["model"]["width"] == 64 and config["task"]["crop"] is None


@pytest.mark.parametrize(
    ("overrides", "model", "samples"),
    [
        ("experiment=architectures model=encoder_decoder", {"width": 64, "skips": False}, 480_000),
        ("experiment=architectures model=matte_net", {"width": 32}, 480_000),
        ("experiment=losses model.width=48", {"width": 48, "residual": False}, 480_000),
        ("experiment=detectors model=yolov2", {"backbone": "resnet50.a1_in1k", "family": "yolov2"}, 480_000),
        ("experiment=retrieval_models model=cnn_3dw", {"family": "cnn_3dw"}, 576_000),
    ],
)
def test_one_override_gives_an_experiment_the_papers_size(overrides, model, samples, compose, tmp_path):
    config = compose(tmp_path, *overrides.split(), "size=paper")
    assert model.items() <= config["model"].items() and config["task"]["default_samples"] == samples


@pytest.mark.parametrize(
    "override",
    [
        "task.headline=[psnr,sharpness]",
        "task.monitor.metric=val/sharpness",
        "callbacks=early_stopping callbacks.early_stopping.monitor=val/sharpness",
    ],
)
def test_a_metric_that_the_task_lacks_is_named(override, job, tiny, tmp_path):
    with pytest.raises(InputError, match="sharpness"):
        job(tmp_path, *tiny["removal"], *override.split())


@pytest.mark.parametrize(("native", "precision"), [(True, "bf16-mixed"), (False, "16-mixed")])
def test_auto_suits_a_gpu(native, precision, compose, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: native)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    config = compose(tmp_path)
    assert trainer_options(config)["precision"] == precision and loader_workers(config) > 0


def test_a_time_limit_alone_sets_the_schedule(job, tiny, tmp_path):
    limit = ["trainer.max_steps=null", "trainer.max_time=00:00:00:03", "task.default_steps=1"]
    metrics = job(tmp_path, *tiny["removal"], *limit, "optim.schedule=[[0,1],[1,0]]", "trainer.log_every_n_steps=1")
    rates = pd.read_csv(tmp_path / "history/version_0/metrics.csv")["train/lr"].dropna()
    assert metrics["train/steps"] > 1 and "val/psnr" in metrics
    assert rates.is_monotonic_decreasing and rates.iloc[-1] < rates.iloc[0] / 2
