"""Models, loss terms, datasets and metrics from outside the package."""

import os
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import watermark_lab
from watermark_lab.datasets.pairs import PairedSource
from watermark_lab.errors import InputError
from watermark_lab.nn import user_models
from watermark_lab.nn.weights import load_network, save_weights
from watermark_lab.suite.config import ROOT

EXAMPLE = ROOT / "examples/my_lab"
SMALL = ["logger=csv", "trainer.max_steps=2", "loader.batch_size=2", "trainer.log_every_n_steps=1"]
CODE = """
from os import system

import numpy as np
import torch
from torch import nn


class Viewer(nn.Module):
    def __init__(self, outputs, activation):
        super().__init__()
        self.first, self.activation, self.last = nn.Conv2d(3, 4, 3, padding=1), activation, nn.Conv2d(4, outputs, 1)
        self.tied = self.last

    def forward(self, image):
        features = self.activation(self.first(image))
        return self.last(features.view(len(image), -1).view(features.shape))


class Boxes(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 16, 48, 8, 20), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 5, 1))

    def forward(self, image):
        raw = self.body(image).float()
        rows, columns = torch.meshgrid(*map(torch.arange, raw.shape[2:]), indexing="ij")
        centres, raw = 8 * torch.stack([columns, rows], 2).view(-1, 2) + 4, raw.flatten(2).mT
        reach = 12 * raw[..., :4].exp()
        boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], 2)
        return {"boxes": boxes, "scores": (raw[..., 4] - 4).sigmoid()}


class Learnt(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, restored, clean, batch):
        return self.scale * ((restored - clean).abs() * batch["mask"]).mean()


class Bars:
    def __init__(self, split):
        pass

    def __len__(self):
        return 200

    def __getitem__(self, index):
        clean = np.random.default_rng(index).integers(40, size=(64, 80, 3), dtype=np.uint8)
        marked = clean.copy()
        marked[8:24, 8:40] += 150
        return {"marked": marked, "clean": clean}


def dimensions(prediction, target, times):
    return times * target.ndim
"""


@pytest.fixture
def user_folder(tmp_path, monkeypatch):
    """A config folder with `mine.py` in it, which this process forgets afterwards."""
    files = {
        "mine.py": CODE,
        "model/viewer.yaml": "{_target_: mine.Viewer, outputs: 3, activation: {_target_: torch.nn.GELU}}",
        "model/boxes.yaml": "_target_: mine.Boxes",
        "loss/learnt.yaml": "_target_: mine.Learnt",
        "data/bars.yaml": "{_target_: mine.Bars, sizes: {val: 2, test: 2}}",
        "metrics/dimensions.yaml": "{_target_: mine.dimensions, times: 10}",
    }
    for name, text in files.items():
        (tmp_path / "user" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "user" / name).write_text(text)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(user_models, "_allowed", set())
    yield tmp_path / "user"
    sys.modules.pop("mine", None)


def test_the_manual_shows_the_example_which_has_under_60_lines():
    files = [path.read_text() for path in [*EXAMPLE.glob("*.py"), *EXAMPLE.rglob("conf/*/*.yaml")]]
    assert len(files) == 5 and "".join(files).count("\n") < 60
    assert all(text in (ROOT / "docs/extending.md").read_text() for text in files)


def test_the_example_sweeps_under_ddp_from_a_wheel_and_serves_the_tools(suite, tmp_path, wandb_run):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))).extractall(site := tmp_path / "site")
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    quick = ["data.count=3", "loader.batch_size=2", "trainer.val_check_interval=1", "trainer.log_every_n_steps=1"]
    quick += ["callbacks.early_stopping.min_delta=50", "trainer=ddp", "trainer.accelerator=cpu"]

    done = suite("experiment=edges", "--config-dir", "conf", *quick, "-m", "hydra.sweep.dir=s", PYTHONPATH=str(site))

    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    assert pd.read_csv(tmp_path / "s/report/results.csv")["steps"].tolist() == [4, 4]  # stopped early
    edges = [pd.read_csv(tmp_path / f"s/{job}/history/version_0/metrics.csv")["train/edges"].max() for job in "01"]
    assert edges[0] == 0 < edges[1]
    assert suite("experiment=paper_removal", "--cfg", "job", PYTHONPATH=str(site)).returncode == 0
    run = wandb_run(tmp_path / "s/1")
    assert run["tags"] == ["edges"] and run["config"]["model"]["_target_"] == "my_lab.ThreeConvs"

    Image.new("RGB", (64, 48), "teal").save(tmp_path / "photo.png")
    Image.new("L", (64, 48), "white").crop((-40, -30, 24, 18)).save(tmp_path / "mask.png")
    tool = [sys.executable, "-P", "-c", "from watermark_lab.cli.main import main; main()"]
    remove = [*tool, "remove", "photo.png", "--out", "out", "--mask", "mask.png", "--weights", "s/1"]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "capture_output": True, "text": True}
    refused = subprocess.run(remove, **options)
    assert refused.returncode == 2 and "--import my_lab" in refused.stderr
    assert subprocess.run([*remove, "--import", "my_lab"], **options).returncode == 0
    assert (tmp_path / "out/photo.png").exists()


def test_a_remover_with_its_own_loss_and_metric_reloads_only_once_its_module_is_named(job, user_folder, tmp_path):
    words, mine = [*SMALL, "data=bars", "metrics=dimensions"], {"config_dir": user_folder}
    mae = "+metrics.mae._target_=torchmetrics.MeanAbsoluteError"
    trained = job(tmp_path / "first", *words, "model=viewer", "loss=learnt", **mine)
    assert trained["test/dimensions"] == 40
    assert (
        torch.load(tmp_path / "first/checkpoints/last.ckpt")["state_dict"]["criterion.terms.Learnt.compare.scale"] < 1
    )

    for stored in (f"weights={tmp_path / 'first'}", f"ckpt_path={tmp_path / 'first/checkpoints/best.ckpt'}"):
        user_models._allowed.clear()
        again = [*SMALL, "data=bars", "train=false", stored]
        with pytest.raises(InputError, match=r"imports=\[mine\]"):
            job(tmp_path / "refused", *again, **mine)
        tested = job(tmp_path / stored[:4], *again, "imports=[mine]", mae, **mine)
        assert tested["test/psnr"] == trained["test/psnr"] and 0 < tested["test/mae"] < 1
    assert watermark_lab.export("removal", tmp_path / "viewer.onnx", weights=tmp_path / "first") < 1e-3


def test_a_bare_detector_learns_from_a_plain_dataset_and_detects(job, user_folder, tmp_path):
    words = ["task=detection", "model=boxes", "data=bars", "metrics=dimensions", "data.sizes.test=4"]
    words += [*SMALL, "trainer.max_steps=150", "task.canvases=[[64,80]]", "optim.lr=1e-2"]
    metrics = job(tmp_path / "job", *words, config_dir=user_folder)
    assert metrics["test/ap50"] > 0.9 and metrics["test/dimensions"] == 20
    found = watermark_lab.detect(sys.modules["mine"].Bars("test")[3]["marked"], weights=tmp_path / "job", min_score=0)
    assert found.boxes[0] == pytest.approx([8, 8, 40, 24], abs=3)


def test_a_bare_density_network_trains_and_reads(job, user_folder, tmp_path):
    words = ["task=retrieval", "model=viewer", "task.patch=64", "data.sizes={val:1,test:1}", "data.plate_size=200"]
    with pytest.raises(InputError, match="one or two density maps"):
        job(tmp_path / "refused", *words, *SMALL, config_dir=user_folder)
    metrics = job(tmp_path / "job", *words, *SMALL, "model.outputs=1", "metrics=dimensions", config_dir=user_folder)
    assert metrics["test/density_mse"] > 0 and metrics["test/dimensions"] == 40
    assert watermark_lab.read(np.zeros((64, 64, 3), np.uint8), weights=tmp_path / "job").text is None


def test_weights_import_nothing_and_call_only_what_the_named_module_defines(user_folder, tmp_path):
    def load(spec):
        save_weights(tmp_path / "weights.safetensors", "removal", spec, {})
        load_network("removal", tmp_path)

    sys.path.append(str(user_folder))
    with pytest.raises(InputError, match="--import mine"):
        load({"_target_": "mine.Boxes"})
    assert "mine" not in sys.modules

    watermark_lab.import_models(str(user_folder / "mine.py"))
    touch = {"command": f"touch {tmp_path / 'ran'}"}
    for target in ("os.system", "mine.system", "mine.np.os.system", "torch.nn.init", "watermark_lab.removal.models.x"):
        for spec in ({"_target_": target, **touch}, {"_target_": "mine.Viewer", "a": [{"_target_": target, **touch}]}):
            with pytest.raises(InputError, match=target):
                load(spec)
    assert not (tmp_path / "ran").exists()


def test_an_entry_point_names_a_module(user_folder, tmp_path):
    (user_folder / "mine-1.dist-info").mkdir()
    (user_folder / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (user_folder / "mine-1.dist-info/entry_points.txt").write_text("[watermark_lab.models]\nmine = mine\n")
    sys.path.append(str(user_folder))
    spec = {"_target_": "mine.Viewer", "outputs": 3, "activation": {"_target_": "torch.nn.ReLU"}}
    save_weights(tmp_path / "weights.safetensors", "removal", spec, user_models.build_user_network(spec).state_dict())
    assert type(load_network("removal", tmp_path)).__name__ == "Viewer"


def test_a_plain_dataset_may_give_paths_images_arrays_or_tensors(tmp_path):
    clean = np.full((20, 30, 3), 100, np.uint8)
    marked = clean.copy()
    marked[4:10, 5:25] = 200
    Image.fromarray(marked).save(tmp_path / "marked.png")
    mask, tensor = marked[..., 0] > 100, torch.from_numpy(marked).permute(2, 0, 1)
    forms = [tmp_path / "marked.png", Image.fromarray(marked), tensor, tensor / 255]
    items = [{"marked": form, "clean": clean} for form in forms]
    items += [items[0] | {"mask": form} for form in (mask, mask.astype(np.uint8), torch.from_numpy(mask)[None].float())]
    source = PairedSource(items, items, items)
    for index in range(len(items)):
        sample = source.sample("test", index, seed=0)
        assert (sample.marked == marked).all() and sample.boxes.tolist() == [[5, 4, 25, 10]]
        assert sample.mask[6, 10] == 255 and sample.mask[0, 0] == 0


def test_each_pass_over_a_plain_dataset_takes_every_item_once():
    items = [dict.fromkeys(("marked", "clean"), np.full((8, 8, 3), value, np.uint8)) for value in range(9)]
    drawn = [int(PairedSource(items, items, items).sample("train", i, seed=0).clean[0, 0, 0]) for i in range(18)]
    assert sorted(drawn[:9]) == sorted(drawn[9:]) == list(range(9)) and drawn[:9] != drawn[9:]
