import json
import os
import subprocess
import sys

import pytest
from PIL import Image, ImageOps

# Tests run side by side, and never reach W&B's or ONNX Runtime's servers.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
for name in [name for name in os.environ if name.startswith(("WANDB_", "SLURM_"))]:
    del os.environ[name]


@pytest.fixture(scope="session")
def tiny():
    """Overrides that make a job of each task take a moment and download nothing."""
    common = ["logger=csv", "trainer.max_steps=2", "loader.batch_size=2", "data.sizes.val=2", "data.sizes.test=3"]
    return {
        "removal": ["task=removal", "loss=l1", "model.width=2", *common],
        "detection": ["task=detection", "model.pretrained=false", "model.working_side=96", *common],
    }


@pytest.fixture(scope="session")
def with_fixed_weights():
    """Stands in for a stored file, which would take 6 MB. Values follow from each tensor's name and shape."""
    import numpy as np
    import torch

    from watermark_lab.nn.weights import build_network

    def with_fixed_weights(task, spec):
        network = build_network(task, spec).eval()
        for name, weight in network.named_parameters():
            noise = np.random.RandomState(list(name.encode())).standard_normal(weight.shape)
            weight.data.copy_(torch.from_numpy(noise) / weight[0].numel() ** 0.5 * 0.7)
        return network

    return with_fixed_weights


@pytest.fixture(scope="session")
def compose():
    """The checked config of a job."""
    from watermark_lab.suite import config
    from watermark_lab.suite.job_folder import check_folder

    def compose(folder, *overrides, **options):
        check_folder(folder, job := config.compose(*overrides, **options))
        return job

    return compose


@pytest.fixture(scope="session")
def job(compose):
    """Run a job in this process, which spares the imports, and return its metrics."""
    from watermark_lab.suite import worker
    from watermark_lab.suite.job_folder import write_config

    def job(folder, *overrides, **options):
        write_config(folder, compose(folder, *overrides, **options))
        worker.run(folder)
        return json.loads((folder / "metrics.json").read_text())

    return job


@pytest.fixture
def suite(tmp_path):
    """Run the real command, in an empty folder, as a user who is not logged in to W&B."""
    from matplotlib import get_cachedir  # A new home would have to list the fonts again.

    def suite(*words, **env):
        return subprocess.run(
            [sys.executable, "-m", "watermark_lab", *map(str, words)],
            cwd=tmp_path,
            env={**os.environ, "HOME": str(tmp_path), "MPLCONFIGDIR": get_cachedir(), **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=400,
        )

    return suite


@pytest.fixture
def photo_folder(tmp_path):
    """Twelve different small photos, one of them in a subfolder."""
    from skimage import data

    (tmp_path / "photos/more").mkdir(parents=True)
    for number in range(12):
        photo = Image.fromarray(data.coffee()[number * 15 :, number * 25 :])
        ImageOps.fit(photo, (160, 120)).save(tmp_path / "photos" / ("more" if number == 0 else "") / f"{number}.jpg")
    return tmp_path / "photos"
