from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch

from watermark_lab import InputError, export
from watermark_lab.nn.weights import build_network, load_network, save_weights

pytest.importorskip("onnxscript")
onnxruntime = pytest.importorskip("onnxruntime")


@pytest.fixture
def job(tmp_path):
    spec = {"family": "unet", "width": 2, "skips": True, "residual": False}
    save_weights(tmp_path / "job/weights.safetensors", "removal", spec, build_network("removal", spec).state_dict())
    return tmp_path / "job"


def test_a_trained_model_runs_in_onnx_at_another_size(tool, job):
    assert tool("export removal --out net.onnx --weights job").exit_code == 0
    assert sorted(path.name for path in Path().iterdir()) == ["job", "net.onnx"]
    session = onnxruntime.InferenceSession("net.onnx")
    pixels = torch.rand(1, 3, 48, 176)
    expected = load_network("removal", job).cpu()(pixels)["image"].detach()
    assert np.allclose(session.run(["image"], {"pixels": pixels.numpy()})[0], expected, atol=1e-4)
    assert session.get_modelmeta().custom_metadata_map["size_multiple"] == "16"
    assert "exists" in tool("export removal --out net.onnx --weights job").stderr


def test_the_shipped_remover_is_exported(tmp_path):  # Shipping a detector exports it, in test_mixed.py.
    assert export("removal", tmp_path / "net.onnx") < 1e-3


def test_a_file_that_disagrees_with_torch_is_not_written(job, tmp_path, monkeypatch):
    monkeypatch.setattr(import_module("watermark_lab.tools.export"), "_TOLERANCE", -1)
    with pytest.raises(InputError, match="differ from torch"):
        export("removal", tmp_path / "net.onnx", weights=job)
    assert not list(tmp_path.glob("*.onnx"))


def test_candidates_may_come_in_another_order_but_not_elsewhere():
    between = import_module("watermark_lab.tools.export")._between_candidates
    candidates = np.random.default_rng(0).random((33, 5))
    assert between(candidates, candidates[::-1]) == 0
    assert between(candidates, candidates + np.array([0.01, 0, 0, 0, 0])) == pytest.approx(0.01)
