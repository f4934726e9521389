import os
import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing

import cv2
import numpy as np
import sklearn.cluster  # before torch, so that its k-means uses an OpenMP of its own
import torch
from skimage import data

import watermark_lab as lab
from watermark_lab.prints.simulator import Simulator

plate = Simulator(max_tilt=30).plate(np.random.default_rng(12), np.random.default_rng(5).random((20, 20)) < 0.5, 800)
painted = plate.picture.copy()
for dot in plate.dots[:, :2].round().astype(int).tolist():
    cv2.circle(painted, dot, 5, (255, 0, 255), -1)


def use_the_tools(name):
    stamped = lab.stamp(data.astronaut()[::2, ::2], text="Ada 사진", harden=True).pixels
    mask = np.pad(np.full((56, 156), 255, np.uint8), ((100, 100), (50, 50)))
    lab.detect(stamped), lab.remove(stamped, mask=mask), lab.emboss(out=f"{name}.stl", text="Ada")
    bits = lab.read(painted, layout="paper", decoder="paper").bits
    return stamped.tobytes(), len(bits)


torch.set_num_threads(2)
in_parent = use_the_tools("parent")
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(use_the_tools, ["child"]).get(timeout=60) == in_parent
assert torch.get_num_threads() == 2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux does multiprocessing fork by default")
def test_the_tools_work_in_a_pool_forked_after_their_first_use(tmp_path):
    threads = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=os.environ | threads, check=True)
