"""Lightning's parts are config, and an override takes effect. test_configs.py has those that are refused."""

import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from watermark_lab.errors import InputError
from watermark_lab.nn.weights import read_weights
from watermark_lab.training.checkpoints import read_checkpoint

FROZEN = """# @package _global_
optim: {method: muon, weight_decay: 0.1}
callbacks:
  freeze:
    _target_: watermark_lab.training.freezing.Freeze
    modules: [network.net.head.regression_head]
    batch_statistics: true
"""


@pytest.fixture
def train(job, tiny, tmp_path):
    """The metrics, and the history of the training steps."""

    def train(*overrides):
        metrics = job(tmp_path, *tiny["removal"], "data.sizes.val=1", "trainer.log_every_n_steps=1", *overrides)
        return metrics, pd.read_csv(tmp_path / "history/version_0/metrics.csv").dropna(subset="train/loss")

    return train


def test_epochs_are_a_budget(train):
    limit = ["trainer.max_steps=null", "+trainer.max_epochs=2", "loader.steps_per_epoch=2", "task.default_steps=1"]
    metrics, history = train(*limit, "optim.schedule=[[0,1],[1,0]]")
    assert history["epoch"].tolist() == [0, 0, 1, 1] and "val/psnr" in metrics
    assert history["train/lr"].tolist() == pytest.approx([1e-3, 0.75e-3, 0.5e-3, 0.25e-3])


def test_overfitting_repeats_one_batch(train):
    _, history = train("+trainer.overfit_batches=1", "trainer.max_steps=3", "optim.lr=1e-12")
    assert history["train/loss"].tolist() == pytest.approx([history["train/loss"].iloc[0]] * 3)


@pytest.mark.parametrize(
    ("overrides", "rates"),
    [
        ("scheduler=cosine scheduler.warmup=0 scheduler.final=0", [1, 0.75, 0.25]),
        ("~scheduler", [1, 1, 1]),
        ("~scheduler +scheduler={_target_:torch.optim.lr_scheduler.StepLR,step_size:2,gamma:0.5}", [1, 1, 0.5]),
        ("scheduler=plateau scheduler.patience=0 +scheduler.threshold=9 trainer.val_check_interval=1", [1, 1, 0.3]),
    ],
)
def test_the_scheduler_is_a_choice(overrides, rates, train):
    _, history = train("trainer.max_steps=3", *overrides.split())
    assert (history["train/lr"] * 1000).tolist() == pytest.approx(rates)


@pytest.mark.parametrize(
    ("overrides", "state"), [("optim=sgd", "momentum_buffer"), ("optim._target_=torch.optim.Adamax", "exp_inf")]
)
def test_the_optimiser_is_a_choice(overrides, state, train, tmp_path):
    train(overrides)
    assert state in torch.load(tmp_path / "checkpoints/last.ckpt")["optimizer_states"][0]["state"][0]


def test_any_callback_can_be_added(train, tmp_path):
    stop = (
        "+callbacks.stop={_target_:pytorch_lightning.callbacks.EarlyStopping,monitor:val/psnr,patience:1,min_delta:9}"
    )
    keep = "+callbacks.keep={_target_:pytorch_lightning.callbacks.ModelCheckpoint,every_n_train_steps:1,save_top_k:-1}"
    metrics, _ = train(stop, keep, "trainer.max_steps=50", "trainer.val_check_interval=2")
    assert metrics["train/steps"] == 4 and len(list(tmp_path.glob("checkpoints/epoch=*.ckpt"))) == 4


def test_an_experiment_freezes_parts_of_a_stored_model(job, tiny, tmp_path):
    job(tmp_path / "first", *tiny["detection"])
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/frozen.yaml").write_text(FROZEN)
    words = [*tiny["detection"], "experiment=frozen", f"weights={tmp_path / 'first'}", "trainer.val_check_interval=1"]
    job(tmp_path / "second", *words, config_dir=tmp_path)

    before = read_weights("detection", tmp_path / "first")[1]
    after = read_checkpoint("detection", tmp_path / "second/checkpoints/last.ckpt")[1]
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert any(name.startswith("net.head.classification_head") for name in changed)
    assert not any("running_" in name or "regression_head" in name for name in changed)
    for modules, cause in (("network.tail", "cannot freeze network.tail"), ("[network]", "nothing to train")):
        with pytest.raises(InputError, match=cause):
            job(tmp_path / "refused", *words, f"callbacks.freeze.modules={modules}", config_dir=tmp_path)


def test_gradients_are_clipped_by_the_chosen_algorithm(train, tmp_path):
    train(
        "optim=sgd", "trainer.max_steps=1", "trainer.gradient_clip_val=1e-7", "+trainer.gradient_clip_algorithm=value"
    )
    state = torch.load(tmp_path / "checkpoints/last.ckpt")["optimizer_states"][0]["state"]
    assert state[max(state)]["momentum_buffer"].abs().tolist() == pytest.approx([1e-7] * 3)


def test_tensorboard_gets_curves_and_pictures(train, tmp_path):
    train("logger=tensorboard")
    tags = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tags()
    assert {"train/loss", "val/psnr", "test/psnr"} <= set(tags["scalars"]) and "test/examples" in tags["images"]


def test_the_profiler_and_lightnings_warnings_reach_the_user_and_nothing_else_does(suite, tiny):
    quiet = suite(*tiny["removal"], PATH="")  # Lightning warns where it finds SLURM's `srun`.
    assert (quiet.returncode, quiet.stderr) == (0, "")
    done = suite(*tiny["removal"], "+trainer.profiler=simple", "trainer.precision=16-mixed", "trainer=cpu")
    assert "FIT Profiler Report" in done.stderr and "AMP with fp16 is not supported on CPU" in done.stderr


def test_a_job_with_empty_metrics_is_finished_again(suite, job, tiny, tmp_path):
    expected = job(tmp_path / "job", *tiny["removal"])["test/psnr"]
    (tmp_path / "job/metrics.json").write_text("")
    done = suite(*tiny["removal"], "hydra.run.dir=job")
    assert done.returncode == 0 and f" psnr {expected:.4g}" in done.stdout


def test_a_copied_experiment_works_from_the_users_folder(compose, tmp_path):
    from watermark_lab.suite.config import ROOT

    for path in (ROOT / "experiments").glob("*.yaml"):
        assert path.read_text().startswith("# @package _global_\n"), path
    text = (ROOT / "experiments/losses.yaml").read_text().replace("500", "77")
    for folder in ("experiment", "experiments"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"from_{folder}.yaml").write_text(text)
        assert compose(tmp_path, f"experiment=from_{folder}", config_dir=tmp_path)["task"]["default_steps"] == 77

    (tmp_path / "experiment/headless.yaml").write_text("task: {default_steps: 77}")
    with pytest.raises(InputError, match="@package _global_"):
        compose(tmp_path, "experiment=headless", config_dir=tmp_path)
    (tmp_path / "model").mkdir()
    (tmp_path / "model/unet.yaml").write_text("_target_: my.UNet")
    with pytest.raises(InputError, match="needs another name"):
        compose(tmp_path, config_dir=tmp_path)
