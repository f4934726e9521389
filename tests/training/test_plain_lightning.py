"""The modules and data modules, outside the suite."""

import itertools

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint

from watermark_lab.suite.assembly import assemble
from watermark_lab.suite.config import compose
from watermark_lab.training.datamodule import TaskDataModule
from watermark_lab.training.schedule import CosineLR

RETRIEVAL = [
    "task=retrieval",
    "loader.batch_size=2",
    "task.patch=64",
    "data.sizes={val:1,test:2}",
    "data.plate_size=256",
]


class Steps(Callback):
    def __init__(self):
        self.rates, self.batches = [], []

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.rates.append(trainer.optimizers[0].param_groups[0]["lr"])
        self.batches.append(int(batch["marked"].sum()) if "marked" in batch else None)


@pytest.fixture
def plain(tmp_path):
    def plain(*callbacks, **options):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "devices": 1}
        return Trainer(default_root_dir=tmp_path, callbacks=list(callbacks), **quiet, **options)

    return plain


@pytest.mark.parametrize("task", ["removal", "detection", "retrieval"])
def test_a_default_trainer_schedules_validates_and_predicts(task, tiny, plain):
    module, data = assemble(compose(*tiny.get(task, RETRIEVAL), "optim.schedule=[[0,1],[1,0]]", "optim.lr=1e-3"))
    trainer = plain(steps := Steps(), max_steps=4)
    trainer.fit(module, data)

    assert steps.rates == pytest.approx([1e-3, 0.75e-3, 0.5e-3, 0.25e-3])
    assert module.monitor in trainer.callback_metrics and module.evaluation.examples
    assert len(trainer.predict(module, data)) == data.evaluation_size("test")

    module.train()
    before = {name: value.clone() for name, value in module.state_dict().items()}
    module.predict(np.random.default_rng(0).integers(256, size=(70, 90, 3), dtype=np.uint8))
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert module.network.training

    again = type(module).load_from_checkpoint(trainer.checkpoint_callback.best_model_path).cpu().eval()
    image = torch.rand(1, 3, 50, 70)
    torch.testing.assert_close(again(image), module.cpu().eval()(image))


def test_a_seed_gives_the_same_first_weights_under_every_loss(tiny):
    losses = (["loss=l1"], ["loss=l1+perceptual", "loss.pretrained=false"])
    first, second = (assemble(compose(*tiny["removal"], *loss))[0].network.state_dict() for loss in losses)
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_loaders_work_without_a_trainer_and_can_be_handed_to_one(tiny, plain):
    module, data = assemble(compose(*tiny["removal"], "loader.steps_per_epoch=2"))
    loader = data.train_dataloader()
    by_hand = [int(batch["marked"].sum()) for batch in itertools.chain(loader, loader)]
    trainer = plain(steps := Steps(), max_epochs=2)
    trainer.fit(module, data.train_dataloader(), data.val_dataloader())
    assert steps.batches == by_hand and len(set(by_hand)) == 4 and "val/psnr" in trainer.callback_metrics


@pytest.mark.parametrize("suite_like", [{}, {"check_val_every_n_epoch": None, "val_check_interval": 2}])
def test_a_run_resumes_exactly_from_every_step_of_an_epoch(suite_like, tiny, plain, tmp_path):
    config = compose(*tiny["removal"], "loader.steps_per_epoch=3", "data.sizes.val=1")
    options = {"max_steps": 7, "accumulate_grad_batches": 2, "num_sanity_val_steps": 0, **suite_like}
    whole, data = assemble(config)
    every_step = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1)
    validated = ModelCheckpoint(tmp_path, "validated-{step}", save_top_k=-1)
    plain(steps := Steps(), every_step, validated, **options).fit(whole, data)

    for name in ("step=2", "step=3", "step=4", "validated-step=3"):
        module, data = assemble(config)
        plain(rest := Steps(), **options).fit(module, data, ckpt_path=tmp_path / f"{name}.ckpt")
        assert rest.batches == steps.batches[2 * int(name[-1]) :], name
        torch.testing.assert_close(module.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_ranks_take_turns_in_the_stream():
    class Indices(TaskDataModule):
        training_sample = staticmethod(int)
        evaluation_size = evaluation_sample = None
        ranks = (2, 1)

    loader = Indices(batch_size=2, steps_per_epoch=2).train_dataloader()
    assert [batch.tolist() for batch in loader] == [[2, 3], [6, 7]]


def test_the_cosine_warms_up_and_ends_at_its_floor():
    cosine = CosineLR(torch.optim.SGD([torch.zeros(1)]), warmup=0.2, final=0.1)
    assert [cosine.factor(spent) for spent in (0, 0.2, 0.6, 1, 1.1)] == pytest.approx([0.1, 1, 0.55, 0.1, 0.1])
