import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf
from safetensors.torch import save_file

from watermark_lab.errors import InputError
from watermark_lab.nn.weights import build_network, families, load_network, read_weights, save_weights
from watermark_lab.suite.config import ROOT
from watermark_lab.training.checkpoints import read_checkpoint

GOLDEN = Path(__file__).with_name("golden")
MODELS = sorted(path.stem for path in (ROOT / "conf/model").glob("*.yaml") if not path.stem.endswith("_full"))


def family_of(model):
    config = OmegaConf.load(ROOT / f"conf/model/{model}.yaml")
    return config.get("family") or family_of(config.defaults[0])


@pytest.mark.parametrize("model", MODELS)
def test_every_model_survives_saving_and_loading(model, compose, tmp_path):
    (task,) = (task for task in ("detection", "removal", "retrieval") if family_of(model) in families(task))
    spec = compose(tmp_path, f"task={task}", f"model={model}")["model"]
    network, image = build_network(task, spec, download=False).eval(), torch.rand(2, 3, 64, 96)
    save_weights(tmp_path / "weights.safetensors", task, spec, network.state_dict())
    torch.testing.assert_close(read_weights(task, tmp_path)[1], dict(network.state_dict()), rtol=0, atol=0)
    with torch.no_grad():  # Loading folds the norms, which rounds differently; boxes are in pixels.
        torch.testing.assert_close(load_network(task, tmp_path).cpu()(image), network(image), rtol=0, atol=1e-3)


@pytest.mark.parametrize("task", ["detection", "removal", "retrieval"])
def test_a_shipped_model_answers_the_same_with_its_norms_folded(task):
    spec, state = read_weights(task)
    as_trained, folded = build_network(task, spec, download=False).eval(), load_network(task).cpu()
    as_trained.load_state_dict(state)
    image = torch.rand(1, 3, 64, 96, generator=torch.Generator().manual_seed(0))
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in folded.modules())
    with torch.no_grad():
        torch.testing.assert_close(folded(image), as_trained(image), rtol=1e-3, atol=1e-3)


def test_weights_of_format_1_still_give_the_same_picture():
    image = torch.linspace(0, 1, 3 * 16 * 16).view(1, 3, 16, 16)
    restored = load_network("removal", GOLDEN / "weights-v1.safetensors").cpu()(image)["image"]
    assert (restored - image).abs().max() > 0.01
    np.testing.assert_allclose(restored.detach(), np.load(GOLDEN / "weights-v1-output.npy"), atol=1e-5)


def test_a_checkpoint_of_format_1_still_resumes(job, tmp_path):
    small = ["loss=l1", "logger=csv", "data.sizes.val=1", "data.sizes.test=1", "trainer.max_steps=5"]
    job(tmp_path, *small, f"ckpt_path={GOLDEN / 'checkpoint-v1.ckpt'}")
    state = torch.load(tmp_path / "checkpoints/last.ckpt", weights_only=True)["optimizer_states"][0]["state"]
    assert state[0]["step"] == 5 and read_weights("removal", tmp_path)[0]["width"] == 1


def test_unusable_weights_are_an_error(tmp_path):
    spec, state = read_weights("removal", GOLDEN / "weights-v1.safetensors")
    shutil.copy(GOLDEN / "checkpoint-v1.ckpt", tmp_path / "pickle")
    save_file(state, tmp_path / "foreign")
    save_file(state, tmp_path / "newer", {"version": "2", "task": "removal", "model": "{}"})
    save_weights(tmp_path / "detector", "detection", spec, state)
    save_weights(tmp_path / "misfit", "removal", spec | {"width": 2}, state)
    save_weights(tmp_path / "import", "removal", {"family": "os.system"}, state)
    save_file(state, tmp_path / "other tool", {"model": "resnet50"})
    save_file(state, tmp_path / "no json", {"version": "1", "task": "removal", "model": "unet"})
    save_file(state, tmp_path / "no spec", {"version": "1", "task": "removal", "model": "[3]"})
    save_weights(tmp_path / "empty", "removal", spec | {"width": 0}, state)
    for name, value in (("nan", torch.nan), ("inf", torch.inf)):
        save_weights(tmp_path / name, "removal", spec, state | {"last.bias": torch.full([3], value)})
    causes = {
        **dict.fromkeys(["other tool", "no json", "no spec"], "not written by"),
        **dict.fromkeys(["nan", "inf"], "NaN or infinity in last.bias"),
        "empty": "no channels",
        "missing": "cannot read",
        "pickle": "cannot read",
        "foreign": "not written by",
        "newer": "version 2",
        "detector": "holds a detection model",
        "misfit": "do not fit",
        "import": "not a removal model",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load_network("removal", tmp_path / name)


def test_a_checkpoint_that_holds_nan_is_refused(tmp_path):
    checkpoint = torch.load(GOLDEN / "checkpoint-v1.ckpt", weights_only=True)
    checkpoint["state_dict"]["network.last.bias"][0] = torch.nan
    torch.save(checkpoint, tmp_path / "last.ckpt")
    with pytest.raises(InputError, match="NaN"):
        read_checkpoint("removal", tmp_path / "last.ckpt")
