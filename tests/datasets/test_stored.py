import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from pycocotools.coco import COCO

from watermark_lab.cli.main import main
from watermark_lab.datasets.stored import StoredSource
from watermark_lab.errors import InputError

ALL = {"val": 2, "test": None}
BOX = [20, 30, 60, 46]
FILES = {
    "lvw": ("train", "test", "{s}/image/{n}.png", "{s}/background/{n}.png", "{s}/mask/{n}.png"),
    "clwd": ("train", "test", "{s}/Watermarked_image/{n}.jpg", "{s}/Watermark_free_image/{n}.jpg", "{s}/Mask/{n}.png"),
    "logo": ("train_images", "val_images", "{s}/image/COCO_{n}-Acme-1.png", "natural/COCO_{n}.jpg", None),
}


def build_tree(root, layout):
    train, test, *patterns = FILES[layout]
    for number, split in enumerate([train] * 4 + [test] * 3, 1):
        clean, mask = Image.new("RGB", (96, 80), (60, 70, 80)), Image.new("RGB", (96, 80))
        marked = clean.copy()
        marked.paste((160, 160, 160), BOX), mask.paste("white", BOX)
        pictures = (marked, clean.resize((200, 150)) if layout == "logo" else clean, mask)
        for pattern, picture in zip(patterns, pictures, strict=True):
            if pattern:
                path = root / pattern.format(s=split, n=number)
                path.parent.mkdir(parents=True, exist_ok=True)
                picture.save(path)


@pytest.mark.parametrize("layout", FILES)
def test_each_layout_gives_the_same_sample_and_trains_both_tasks(layout, tmp_path, job, tiny):
    build_tree(tmp_path / "set", layout)
    source = StoredSource(layout, tmp_path / "set", ALL)
    assert [source.size(split) for split in ("train", "val", "test")] == [3, 1, 3]
    sample = source.sample("test", 0, seed=0)
    assert sample.boxes.tolist() == [BOX]
    assert sample.marked[38, 40].tolist() == pytest.approx([160] * 3, abs=3)
    assert sample.clean[38, 40].tolist() == pytest.approx([60, 70, 80], abs=3)
    assert not len(source.sample("test", 0, seed=0, marks=0).boxes)

    data = [f"data={layout}", f"data.root={tmp_path / 'set'}"]
    # The mark's own error is 90.4. At 256 × 256 its edges are soft.
    assert job(tmp_path / "removal", *tiny["removal"], *data)["test/input_rmsew"] == pytest.approx(86.6, abs=1)
    assert 0 <= job(tmp_path / "detection", *tiny["detection"], "model=mark_net", *data)["test/ap"] <= 1


def test_a_wrong_layout_is_told_what_was_expected_and_found(tmp_path):
    build_tree(tmp_path, "lvw")
    with pytest.raises(InputError, match=r"expected train/Watermarked_image.*found .*train/image"):
        StoredSource("clwd", tmp_path, ALL)


def test_a_truncated_file_is_named_skipped_and_counted(tmp_path, job, tiny, capsys):
    build_tree(tmp_path / "set", "lvw")
    for path in (tmp_path / "set/test/image/6.png", Path(StoredSource("lvw", tmp_path / "set", ALL).paths["train"][0])):
        path.write_bytes(path.read_bytes()[:90])
    data = ["data=lvw", f"data.root={tmp_path / 'set'}", "loader.batch_size=8", "task.crops_per_photo=1"]
    assert job(tmp_path / "job", *tiny["removal"], *data)["data/skipped"] == 2
    assert capsys.readouterr().err.count("6.png") == 1


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_written_dataset_reads_back_and_resumes(photo_folder, tmp_path):
    out = tmp_path / "set"
    command = ["dataset", str(photo_folder), "--out", str(out), "--per-mark", "1"]
    assert CliRunner().invoke(main, command).exit_code == 0
    source, coco = StoredSource("lvw", out, ALL), COCO(out / "test/boxes.json")
    assert source.size("train") + source.size("val") == 64 and source.size("test") == len(coco.anns) == 16
    for index in range(16):
        sample, (x, y, width, height) = source.sample("test", index, seed=0), coco.anns[index + 1]["bbox"]
        assert sample.boxes.tolist() == [[x, y, x + width, y + height]]
        assert np.array_equal(sample.marked[sample.mask == 0], sample.clean[sample.mask == 0])

    whole, kept = contents(out), (out / "train/image/000001.png").stat().st_mtime_ns
    for lost in ("train/image/000002.png", "test/alpha/000003.png", "test/boxes.json"):
        (out / lost).unlink()
    assert CliRunner().invoke(main, [*command, "--workers", "1"]).exit_code == 0
    assert contents(out) == whole and (out / "train/image/000001.png").stat().st_mtime_ns == kept

    refused = CliRunner().invoke(main, [*command, "--seed", "1"])
    assert refused.exit_code == 2 and "other photos or settings" in refused.stderr and contents(out) == whole


def test_a_dataset_of_format_1_still_opens():
    folder = Path(__file__).parents[1] / "golden/dataset-v1"
    assert json.loads((folder / "dataset.json").read_text())["version"] == 1
    x, y, width, height = COCO(folder / "test/boxes.json").anns[1]["bbox"]
    sample = StoredSource("lvw", folder, ALL).sample("test", 0, seed=0)
    assert sample.boxes.tolist() == [[x, y, x + width, y + height]] and sample.alpha.max() > 60
