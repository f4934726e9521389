import json

import pandas as pd
import pytest
from omegaconf import OmegaConf
from PIL import Image

from watermark_lab.suite.report import failures, write_report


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


@pytest.mark.parametrize("content", ["", "{", "[]", '{"test/tpr": "high"}'])
def test_a_job_with_damaged_metrics_is_named_and_the_others_are_reported(content, sweep):
    (sweep / "1/metrics.json").write_text(content)
    assert "0.5" in write_report(sweep)
    (failure,) = failures(sweep)
    assert failure.startswith("job 1 ") and "metrics.json is empty or damaged" in failure


def test_names_stay_text_in_every_table(sweep):
    for number, name in enumerate(["=1+1", "@SUM(A1)", "-0.5", "a|b\x1b[2J"]):
        config = {"job": {"varied": {"model": name}}, "task": {"headline": ["tpr"]}}
        OmegaConf.save(config, sweep / f"{number}/config.yaml")
    (sweep / "0").rename(sweep / "+A1")
    table = write_report(sweep)
    assert "\x1b" not in table and r"a\|b" in table
    for name in ("results", "curve", "by_light"):
        cells = set(pd.read_csv(sweep / f"report/{name}.csv", dtype=str).to_numpy().ravel())
        assert {"'=1+1", "'@SUM(A1)", "-0.5"} <= cells and not {"=1+1", "+A1"} & cells
