import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from watermark_lab import InputError, detect, stamp
from watermark_lab.detection.inference import Detector
from watermark_lab.nn import devices, onnx_session
from watermark_lab.nn.stored import SHIPPED, int8_file


@pytest.fixture(scope="module")
def pictures(scenes):
    return [*scenes[::2], *(stamp(scene, text="© Ada Lovel", size=0.6).pixels for scene in scenes[1::2])]


def scores(pictures, **options):
    return np.array([found.score for found in detect(pictures, **options)])


def test_int8_stays_near_the_float_model(pictures):
    assert 0 < np.abs(scores(pictures, device="cpu") - scores(pictures, device="cpu", int8=False)).mean() < 0.05


def test_scores_do_not_depend_on_threads_or_on_neighbours(pictures, monkeypatch):
    alone = [detect(picture, device="cpu").score for picture in pictures[-4:]]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert scores(pictures[-4:], weights=int8_file("detection")).tolist() == alone


def test_an_int8_file_from_other_weights_is_refused(monkeypatch):
    monkeypatch.setattr(onnx_session, "weights_file", lambda task: SHIPPED / "removal.safetensors")
    with pytest.raises(InputError, match="made from other weights"):
        Detector(device="cpu")


def test_detect_on_a_cpu_loads_no_torch_and_sends_no_telemetry():
    script = """
import os, sys, numpy, watermark_lab
watermark_lab.detect(numpy.zeros((1, 1, 3), "uint8"), device="cpu")
print("torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])"""
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == "False 1\n"


def test_a_gpu_that_cannot_compute_gives_way_to_the_cpu(monkeypatch):
    monkeypatch.setattr(devices, "best_device", lambda: torch.device("cuda:99"))  # listed, but its first kernel fails
    with pytest.warns(UserWarning, match="Using the CPU"):
        assert devices.usable_device.__wrapped__("auto").type == "cpu"


@pytest.mark.parametrize("call", ["detect", "remove --out out", "read", "audit --text Ada --out out"])
@pytest.mark.parametrize("device", ["cuda:99", "graphics"])
def test_a_named_device_that_does_not_work_is_a_wrong_call(tool, call, device):
    Image.new("RGB", (64, 64)).save("a.png")
    done = tool(f"{call} a.png --device {device}")
    assert done.exit_code == 2 and f"cannot use the device {device}" in done.stderr


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu(pictures):
    assert np.abs(scores(pictures) - scores(pictures, device="cpu", int8=False)).mean() < 0.02
