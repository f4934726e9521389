"""What must hold wherever there is a CUDA GPU."""

from contextlib import suppress

import numpy as np
import pytest
import torch
from pytorch_lightning import Trainer
from skimage import data

from watermark_lab import InputError, detect, export, read, remove, stamp
from watermark_lab.prints import code
from watermark_lab.prints.simulator import Simulator
from watermark_lab.suite.assembly import assemble
from watermark_lab.suite.config import ROOT

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

MODELS = sorted(path.stem for path in (ROOT / "conf/model").glob("*.yaml") if not path.stem.endswith("_full"))
SMALL = ["logger=csv", "trainer.max_steps=4", "loader.batch_size=2", "loader.workers=0", "data.sizes={val:2,test:3}"]


@pytest.fixture(scope="module")
def marked():
    return stamp(data.coffee(), text="© Ada Lovel", size=0.5, opacity=0.6).pixels


@pytest.mark.parametrize("model", MODELS)
def test_every_model_trains_and_exports(model, job, compose, tmp_path):
    task, spec = task_of(model, compose, tmp_path)
    words = ["model.pretrained=false"] * ("pretrained" in spec) + ["loss=l1"] * (task == "removal")
    metrics = job(tmp_path, f"task={task}", f"model={model}", "trainer=gpu", *SMALL, *words)
    assert metrics["train/steps"] == 4
    if model != "faster_rcnn":  # which `export` refuses, since its shapes depend on the data
        assert export(task, tmp_path / "model.onnx", weights=tmp_path) < 1e-2


def task_of(model, compose, folder):
    for task in ("detection", "removal", "retrieval"):
        with suppress(InputError):
            return task, compose(folder, f"task={task}", f"model={model}")["model"]
    raise AssertionError(f"no task takes {model}")


def test_a_rank_runs_the_detector_on_its_gpu(compose, tiny, tmp_path):
    module, samples = assemble(compose(tmp_path, *tiny["removal"], "task.detector=shipped", "loader.workers=0"))
    last = torch.cuda.device_count() - 1
    Trainer(accelerator="gpu", devices=[last], logger=False, default_root_dir=tmp_path).test(module, samples)
    assert next(samples.detector.network.parameters()).device == torch.device("cuda", last)


def test_detect_agrees_with_the_cpu(marked):
    gpu, cpu = (detect(marked, device=device, int8=False) for device in ("cuda", "cpu"))
    assert gpu.watermarked and cpu.watermarked and gpu.score == pytest.approx(cpu.score, abs=0.05)
    np.testing.assert_allclose(gpu.boxes[0], cpu.boxes[0], atol=4)


def test_remove_agrees_with_the_cpu(marked):
    gpu, cpu = (remove(marked, device=device).pixels.astype(float) for device in ("cuda", "cpu"))
    assert np.abs(gpu - cpu).mean() < 0.2 * np.abs(marked - cpu).mean()


def test_read_agrees_with_the_cpu():
    photo = Simulator().plate(np.random.default_rng(11), code.encode("Lot 7"), 640, "top", landmarks=False).picture
    assert [read(photo, device=device).text for device in ("cuda", "cpu")] == ["Lot 7"] * 2
