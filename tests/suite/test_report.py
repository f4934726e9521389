import json

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from PIL import Image
from scipy import stats

from watermark_lab.suite import figures
from watermark_lab.suite.job_folder import write_config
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
    assert (rows[0], rows[2:]) == (
        ["model", "tpr", "val/f1", "runs"],
        [["a$", "0.6 ± 0.14", "0.25", "2"], ["b", "0.9", "0.25", "2"]],
    )
    assert r"a\$ & 0.6 $\pm$ 0.14 & 0.25 & 2 \\" in (sweep / "report/results.tex").read_text()
    assert r"b & harsh & 0.8" in (sweep / "report/by_light.tex").read_text()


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


def test_jobs_that_differ_in_more_than_the_seed_are_never_averaged(sweep):
    for number, (width, workers) in enumerate([(8, 0), (8, 4), (16, 0), (32, 0)]):
        config = {"job": {"varied": {"seed": str(number % 2)}}, "task": {"headline": ["tpr"]}, "seed": number % 2}
        OmegaConf.save(
            config | {"model": {"width": width}, "loader": {"workers": workers}}, sweep / f"{number}/config.yaml"
        )
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in write_report(sweep).splitlines()]
    assert rows[0] == ["model.width", "tpr", "runs"]
    assert rows[2:] == [["8", "0.6 ± 0.14", "2"], ["16", "0.9", "1"], ["32", "0.9", "1"]]


def test_a_retested_model_has_its_own_seed_and_loss_and_is_averaged_with_its_repeats(compose, tmp_path):
    for number, (loss, seed, psnr) in enumerate([("l1", 3, 20), ("l1", 4, 22), ("perceptual", 3, 30)]):
        write_config(trained := tmp_path / f"trained/{number}", compose(trained, f"loss={loss}", f"seed={seed}"))
        for size in (1, 2):
            folder, varied = (
                tmp_path / f"tested/{number}-{size}",
                {"weights": str(trained), "data.sizes.test": str(size)},
            )
            words = ["train=false", *(f"{key}={value}" for key, value in varied.items())]
            config = compose(folder, *words)
            assert (config["seed"], config["loss"]["l1"]) == (seed, loss == "l1")
            write_config(folder, config | {"job": config["job"] | {"varied": varied}})
            (folder / "metrics.json").write_text(json.dumps({"test/psnr": psnr + size}))
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in write_report(tmp_path / "tested").splitlines()]
    assert rows[0] == ["data.sizes.test", "loss.l1", "psnr", "runs"]
    assert [row[2] for row in rows[2:]] == ["22 ± 1.4", "23 ± 1.4", "31", "32"]


def test_pictures_are_grouped_and_paired_only_with_themselves(sweep):
    gaps = [1, 2, 3, 6]
    for number in range(4):
        psnr = np.array([20.0, 25, 30, 35]) + (gaps if number < 2 else 0) + (-1) ** number  # The seeds cancel.
        pictures = {"picture": ["001", "NA", "c", "d"], "checksum": "1e5", "tpr": psnr, "opacity": [0.3, 0.5, 0.5, 0.7]}
        pd.DataFrame(pictures)[:: 1 if number < 2 else -1].to_csv(sweep / f"{number}/scores.csv", index=False)
    write_report(sweep)
    (pair,) = pd.read_csv(sweep / "report/paired.csv").itertuples()
    assert (pair.setting, pair.minus, pair.difference, pair.pictures) == ("a$", "b", 3, 4)
    assert (pair.low, pair.high) == pytest.approx(stats.ttest_1samp(gaps, 0).confidence_interval())
    groups = pd.read_csv(sweep / "report/by_opacity.csv", index_col=["setting", "opacity"])
    assert groups.loc["b"].to_numpy().tolist() == [[20, 1], [27.5, 2], [35, 1]]

    for number in (2, 3):
        pd.DataFrame(pictures | {"checksum": "other"}).to_csv(sweep / f"{number}/scores.csv", index=False)
    write_report(sweep)
    assert not (sweep / "report/paired.csv").exists()


@pytest.mark.parametrize(("values", "scale"), [(["1e-6", "1e-8", "1e-4"], "log"), (["1", "2", "3"], "linear")])
def test_a_number_that_spans_decades_gets_a_log_axis(values, scale, tmp_path, monkeypatch):
    drawn, means = [], pd.DataFrame({"psnr": [2, 1, 3]}, values)
    monkeypatch.setattr(figures, "save_figure", lambda figure, _: drawn.append(figure))
    figures.save_comparison(tmp_path / "plot.png", means, means * 0, "loss.alpha")
    assert drawn[0].axes[0].get_xscale() == scale
