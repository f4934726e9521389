"""The shipped model, on simulated photos that it was not trained on."""

from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from watermark_lab import InputError, emboss, read
from watermark_lab.nn.stored import SHIPPED
from watermark_lab.prints import code, small_code
from watermark_lab.prints.paper_layout import as_matrix, as_rows
from watermark_lab.prints.simulator import Simulator
from watermark_lab.retrieval.metrics import match_bumps

TEXT = "Größe 42 Los 7"
BITS = np.random.default_rng(5).random((20, 20)) < 0.5


@cache
def scene(face="top", text=TEXT, size=640):
    return Simulator().plate(np.random.default_rng(11), code.encode(text), size, face, landmarks=False)


def f1(labelled, found):
    matched, *counts = match_bumps(labelled, found)
    return 2 * matched / sum(counts)


@pytest.mark.parametrize("face", ["top", "wall", "slope"])
def test_text_and_bumps_on_each_face(face):
    reading = read(scene(face).picture)
    assert reading.text == TEXT
    assert reading.bits == as_rows(code.encode(TEXT))
    assert f1(scene(face).bumps, reading.bumps) > 0.93


def test_what_emboss_makes_is_read_from_its_own_preview(tmp_path):
    text = "https://example.org/parts/bracket?revision=7&serial=000481"
    assert read(emboss(out=tmp_path / "tag.stl", text=text).files[-1]).text == text


def test_every_part_on_a_table_is_read_with_its_corners():
    grids = {f"00048{n}": small_code.encode(f"00048{n}", shape) for n, shape in enumerate([(11, 11), (8, 15)] * 3)}
    parts = Simulator(max_tilt=30).parts(np.random.default_rng(1), list(grids.values()), 1100)
    reading = read(parts.picture)
    assert sorted(code.text for code in reading.codes) == list(grids)
    assert reading.text == reading.codes[0].text
    own_bumps = dict(
        zip(grids, np.split(parts.bumps, np.cumsum([bits.sum() for bits in grids.values()])), strict=False)
    )
    for found in reading.codes:
        rows, columns = grids[found.text].shape
        upright = np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]], "f4") - 0.5
        to_cells = cv2.getPerspectiveTransform(found.corners.astype("f4"), upright)
        cells = cv2.perspectiveTransform(own_bumps[found.text][None, :, :2], to_cells)[0]
        assert np.abs(cells - np.argwhere(grids[found.text])[:, ::-1]).max() < 0.4


def test_a_near_code_does_not_hide_far_ones_nor_one_its_twin():
    photo = cv2.resize(data.coffee(), (2600, 1800))
    photo[:1600, :1600] = cv2.resize(scene().picture, (1600, 1600))
    photo[:640, -640:] = photo[-640:, -640:] = scene(text="far").picture
    assert [code.text for code in read(photo).codes] == [TEXT, "far", "far"]


def test_a_few_bumps_on_small_labels_are_found():
    scores = []
    for seed in range(8):
        rng = np.random.default_rng([5, seed])
        labels = Simulator(max_tilt=30).parts(rng, list(rng.random((4, 3, 2)) < 0.5), 500, "label")
        scores.append(f1(labels.bumps, read(labels.picture).bumps))
    assert np.median(scores) > 0.85


@pytest.mark.parametrize("ground", [data.coffee, data.grass, data.brick])
def test_grain_is_not_taken_for_bumps(ground):
    assert len(read(ground()).bumps) < 5


def test_floats_read_as_int8_does():
    exact, quick = (read(scene().picture, device="cpu", int8=int8) for int8 in (False, True))
    assert exact.text == quick.text == TEXT
    assert 0 < np.abs(exact.cells - quick.cells).max() < 2


def test_mirrored_and_under_a_thumb():
    picture = scene().picture.copy()
    corner = scene().bumps[0, :2].astype(int).tolist()
    cv2.circle(picture, corner, int(9 * scene().bumps[0, 2]), (215, 160, 135), -1)
    assert read(picture[:, ::-1]).text == TEXT


def test_a_small_code_in_a_large_photo():
    photo = cv2.resize(data.coffee(), (4000, 3000))
    photo[2000:2640, 500:1140] = scene().picture
    reading = read(photo)
    assert reading.text == TEXT
    matched, found, labelled = match_bumps(scene().bumps + np.array([500, 2000, 0]), reading.bumps)
    assert matched > 0.85 * max(labelled, found)  # the search stops at the first look that gives the text


@pytest.mark.parametrize("suffix", [".jpg", ".heic"])
def test_a_photo_stored_on_its_side_gives_upright_coordinates(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(scene().picture[:600])).save(tmp_path / f"a{suffix}", exif=exif.tobytes(), quality=92)
    reading = read(tmp_path / f"a{suffix}")
    assert reading.text == TEXT
    assert f1(scene().bumps, reading.bumps) > 0.9


@pytest.mark.parametrize(("decoder", "bit_error"), [("lattice", 0.005), ("paper", 0.02)])
def test_the_papers_plate(decoder, bit_error):
    plate = Simulator(max_tilt=30).plate(np.random.default_rng(12), BITS, 800)
    picture = plate.picture.copy()
    if decoder == "paper":  # its colour segmentation misses this plate's faint landmarks
        for dot in plate.dots[:, :2].round().astype(int).tolist():
            cv2.circle(picture, dot, 5, (255, 0, 255), -1)
    assert (as_matrix(read(picture, layout="paper", decoder=decoder).bits) != BITS).mean() <= bit_error


def test_the_wrong_layout_gives_bumps_and_advice():
    reading = read(scene().picture, layout="paper")
    assert (reading.text, reading.bits) == (None, None)
    assert "--layout" in reading.advice
    assert f1(scene().bumps, reading.bumps) > 0.93


@pytest.mark.parametrize("layout", ["text", "paper"])
@pytest.mark.parametrize("picture", [data.coffee()[::2, ::2], np.zeros((1, 1), "u1"), np.zeros((2, 5000), "u1")])
def test_no_code(picture, layout):
    reading = read(picture, layout=layout)
    assert (reading.text, reading.bits, reading.codes) == (None, None, [])
    assert "closer" in reading.advice


def test_options_that_would_do_nothing_are_refused():
    with pytest.raises(InputError, match="--layout paper"):
        read(scene().picture, decoder="paper")
    with pytest.raises(InputError, match="--decoder paper"):
        read(scene().picture, layout="paper", registration="affine")


def test_the_shipped_weights_are_small():
    assert (SHIPPED / "retrieval.safetensors").stat().st_size < 5e6
