import json

import numpy as np
import pytest
import torch
from PIL import Image

from watermark_lab import read
from watermark_lab.nn.weights import read_weights
from watermark_lab.prints.paper_layout import as_rows
from watermark_lab.prints.simulator import Simulator
from watermark_lab.suite.assembly import assemble

SMALL = ["task=retrieval", "logger=csv", "trainer.max_steps=2", "loader.batch_size=2", "task.patch=64"]


@pytest.mark.parametrize("model", ["bump_net", "cnn_3dw"])
def test_each_model_learns_a_batch(compose, tmp_path, model):
    torch.manual_seed(0)
    module, data = assemble(compose(tmp_path, *SMALL, f"model={model}"))
    batch = data.collate([data.training_sample(index) for index in range(4)])
    optimiser, losses = torch.optim.Adam(module.parameters(), 1e-3), []
    for _ in range(40):
        optimiser.zero_grad()
        losses.append(sum(module.losses(batch).values()))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.6 * losses[0]


def test_the_papers_model_trains_and_its_job_folder_reads(job, tmp_path):
    sizes = ["data.sizes.val=1", "data.sizes.test=2", "data.plate_size=256"]
    metrics = job(tmp_path, *SMALL, *sizes, "model=cnn_3dw", "task.decoder=paper")
    assert (metrics["test/unread"], metrics["test/tpr"], metrics["test/spc"]) == (2, 0.5, 0.5)
    assert metrics["test/density_mse"] > 0
    assert read_weights("retrieval", tmp_path)[0]["family"] == "cnn_3dw"
    assert read(np.zeros((64, 64, 3), np.uint8), layout="paper", weights=tmp_path).bits is None


@pytest.mark.parametrize("with_bits", [True, False])
def test_fine_tuning_the_shipped_model_on_annotated_photos(job, tmp_path, with_bits):
    with (tmp_path / "labels.jsonl").open("w") as labels:
        for plate in range(3):
            rng = np.random.default_rng(plate)
            scene = Simulator(max_tilt=20).plate(rng, rng.random((20, 20)) < 0.5, 700)
            Image.fromarray(scene.picture).save(tmp_path / f"{plate}.png")
            record = {"file": f"{plate}.png", "bumps": scene.bumps[:, :2].tolist(), "light": "lamp"}
            print(json.dumps(record | ({"bits": as_rows(scene.bits)} if with_bits else {})), file=labels)
    data = ["data=annotated", f"data.root={tmp_path / 'labels.jsonl'}"]
    metrics = job(tmp_path / "job", *SMALL, *data, "weights=shipped", "optim.lr=1e-5")
    assert metrics["test/bump_f1"] > 0.9
    if with_bits:
        assert metrics["test/light/lamp/bit_error"] < 0.05
    else:
        assert "test/tpr" not in metrics


def test_the_papers_schedule_is_an_experiment(compose, tmp_path):
    config = compose(tmp_path, "experiment=paper_retrieval", f"data.root={tmp_path}")
    assert (config["optim"]["lr"], config["loader"]["batch_size"], config["task"]["patch"]) == (1e-5, 2, 512)
    assert (config["model"]["family"], config["task"]["registration"]) == ("cnn_3dw", "affine")
