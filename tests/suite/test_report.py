import json

import pandas as pd
import pytest
from omegaconf import OmegaConf
from PIL import Image

from watermark_lab.suite.report import write_report


@pytest.fixture
def sweep(tmp_path):
    """Two readers with two seeds each, whose scores are easy to add up."""
    for number, (model, seed, tpr) in enumerate([("a$", 0, 0.5), ("a$", 1, 0.7), ("b", 0, 0.9), ("b", 1, 0.9)]):
        folder = tmp_path / str(number)
        (folder / "figures/examples").mkdir(parents=True)
        config = {"job": {"varied": {"model": model, "seed": str(seed)}}, "task": {"headline": ["tpr", "val/f1"]}}
        metrics = {"test/tpr": tpr, "val/f1": 0.25, "test/light/harsh/tpr": tpr - 0.1, "test/light/soft/tpr": tpr}
        OmegaConf.save(config, folder / "config.yaml")
        (folder / "metrics.json").write_text(json.dumps(metrics | {"test/light/soft/unlisted": 1}))
        (folder / "figures/curve.csv").write_text(f"iou,ap\n0.5,{tpr}\n0.9,0\n")
        Image.new("RGB", (30, 20), (number + 1, 0, 200)).save(folder / "figures/examples/0.png")
    return tmp_path


def test_seeds_become_a_mean_and_a_spread(sweep):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in write_report(sweep).splitlines()]
    assert (rows[0], rows[2:]) == (["model", "tpr", "val/f1"], [["a$", "0.6 ± 0.14", "0.25"], ["b", "0.9", "0.25"]])


def test_headline_metrics_are_broken_down_by_group(sweep):
    write_report(sweep)
    table = pd.read_csv(sweep / "report/by_light.csv", index_col=["setting", "light"])
    assert list(table) == ["tpr"] and (sweep / "report/by_light.png").exists()
    assert table["tpr"].to_dict() == pytest.approx(
        {("a$", "harsh"): 0.5, ("a$", "soft"): 0.6, ("b", "harsh"): 0.8, ("b", "soft"): 0.9}
    )


def test_curves_and_one_example_of_each_setting_are_gathered(sweep):
    write_report(sweep)
    curves = pd.read_csv(sweep / "report/curve.csv")
    assert curves[curves["iou"] == 0.5].set_index("setting")["ap"]["a$ 1"] == 0.7
    colours = {colour for _, colour in Image.open(sweep / "report/examples.png").getcolors()}
    assert {red for red, green, blue in colours if (green, blue) == (0, 200)} == {1, 3}


def test_single_jobs_keep_their_own_curves(sweep):
    for path in sweep.glob("*/config.yaml"):
        OmegaConf.save({"job": {"varied": {}}, "task": {"headline": ["tpr"]}}, path)
    write_report(sweep)
    assert pd.read_csv(sweep / "report/curve.csv")["setting"].unique().tolist() == [0, 1, 2, 3]
