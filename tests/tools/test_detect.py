import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

from watermark_lab import detect, stamp
from watermark_lab.images import read_rgb


@pytest.fixture(scope="module")
def marked():
    return stamp(data.chelsea(), text="© Ada Lovel", size=0.5, opacity=0.6, place="bottom-right").pixels


def true_box(marked):
    return np.array(Image.fromarray(marked - data.chelsea()).getbbox())


def overlap(first, second):
    shared = np.prod(np.maximum(np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2]), 0))
    return shared / (sum(np.prod(np.subtract(box[2:], box[:2])) for box in (first, second)) - shared)


def test_paths_images_and_arrays_give_one_answer(marked, tmp_path):
    Image.fromarray(marked).save(tmp_path / "a.png")
    alone = detect(marked)
    assert alone.watermarked and overlap(alone.boxes[0], true_box(marked)) > 0.6
    *others, clean = detect([tmp_path / "a.png", Image.fromarray(marked), data.coffee()])
    assert all(np.allclose(other.boxes, alone.boxes, atol=0.5) for other in others)
    assert not clean.watermarked and clean.boxes.shape == (0, 4)


def test_boxes_are_in_pixels_of_the_upright_full_size_picture(marked, tool):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(marked).resize((1804, 1200)).rotate(90, expand=True).save("turned.jpg", exif=exif, quality=92)
    (row,) = tool("detect turned.jpg --json --draw seen").rows
    assert row.keys() == {"path", "watermarked", "score", "boxes"}
    assert overlap(row["boxes"][0]["xyxy"], 4 * true_box(marked)) > 0.6
    left, top, _, bottom = map(round, row["boxes"][0]["xyxy"])
    assert read_rgb("seen/turned.jpg")[(top + bottom) // 2, left].tolist() == pytest.approx((255, 40, 140), abs=45)


def test_min_score_changes_the_boxes_and_not_the_verdict(marked, tool):
    Image.fromarray(marked).save("marked.png")
    Image.fromarray(data.coffee()).save("clean.png")
    strict, loose = (tool("detect marked.png clean.png --json --min-score", score).rows for score in (1, 0))
    assert [row["watermarked"] for row in strict + loose] == [True, False] * 2
    assert not strict[0]["boxes"] and loose[0]["boxes"]


def test_a_mixed_folder_is_answered_in_order_around_a_bad_file(tool):
    Path("in").mkdir()
    for number, size in enumerate([(1, 1), (2000, 3), (64, 64)] * 4):
        Image.new("RGB", size, "teal").save(f"in/{number:02}.png")
    Path("in/05.png").write_bytes(b"not a picture")
    done = tool("detect in --json")
    assert done.exit_code == 1
    assert [row["path"] for row in done.rows] == [f"in/{number:02}.png" for number in range(12)]
    assert [row.get("watermarked") for row in done.rows] == [False] * 5 + [None] + [False] * 6


@pytest.mark.parametrize("call", ["detect", "remove --out out", "remove --out out --detector-weights"])
def test_weights_that_do_not_load_are_an_error(tool, call):
    Image.new("RGB", (64, 64)).save("a.png")
    Path("job").mkdir()
    Path("job/weights.safetensors").write_bytes(b"broken")
    done = tool(f"{call} {'' if call.endswith('weights') else '--weights'} job a.png")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "cannot read weights" in done.stderr


def test_the_tools_do_without_the_training_stack():
    script = """
import sys, numpy, watermark_lab
watermark_lab.remove(numpy.zeros((64, 64, 3), "uint8"))
sys.exit(" ".join(sys.modules.keys() & {"pytorch_lightning", "timm", "torchvision", "hydra", "scipy"}) or 0)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("size", [(299, 299), (291, 403), (195, 323), (259, 259)])
def test_an_edge_that_cuts_through_a_cell_is_no_mark(size):
    for photo in (data.coffee(), data.chelsea(), data.astronaut(), data.rocket()):
        boxes = detect(photo[: size[0], : size[1]], min_score=0.4).boxes
        assert (boxes[:, 2:] - boxes[:, :2] >= 9).all()


def test_a_png_is_decoded_once(marked, tmp_path, monkeypatch):
    Image.fromarray(marked).save(tmp_path / "a.png")
    decoders, new_decoder = [], Image._getdecoder
    monkeypatch.setattr(Image, "_getdecoder", lambda *given: decoders.append(given) or new_decoder(*given))
    detect(tmp_path / "a.png")
    assert len(decoders) == 1
