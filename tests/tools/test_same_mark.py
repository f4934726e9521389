import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from watermark_lab import remove, stamp
from watermark_lab.images import read_rgb
from watermark_lab.removal.same_mark import NoSharedMarkError, Preview, learn_shared_mark
from watermark_lab.removal.same_mark.integration import integrate, integrate_within, steps
from watermark_lab.tools.remove import RemovalPipeline

MARK = {"text": "Ada Lovel", "size": 0.6, "place": "random"}


def stamped(scenes, **options):
    return [one.pixels for one in stamp(scenes, **MARK | options)]


def learnt(pictures, clean):
    """From a box around only the left half of the first mark."""
    left, top, right, bottom = Image.fromarray(pictures[0] - clean[0]).getbbox()
    hint = 0, (left, top, (left + right) / 2, bottom)
    return learn_shared_mark([Preview.of(picture) for picture in pictures], [hint], pictures.__getitem__)


@pytest.fixture(scope="module")
def mark(scenes):
    return learnt(stamped(scenes[:14]), scenes)


def test_steps_integrate_back_to_their_map():
    rng = np.random.default_rng(0)
    support = np.pad(rng.random((7, 9)) < 0.6, 1)
    values = (rng.random((9, 11, 2)) * support[..., None]).astype(np.float32)
    changes = [steps(values, axis) for axis in (0, 1)]
    weights = [rng.random(change.shape[:2]) + 0.1 for change in changes]
    assert np.allclose(integrate(changes), values - values.mean(axis=(0, 1)), atol=1e-4)
    assert np.allclose(integrate_within(support, changes, weights), values, atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"opacity": 0.35}])
def test_the_estimate_clears_a_picture_that_it_has_not_seen(mark, scenes, error_under_mark, options):
    clean = scenes[14]
    (picture,) = stamped([clean], **options)
    result = mark.unblend(picture)
    assert error_under_mark(picture, picture, clean) > 35
    assert error_under_mark(result.pixels, picture, clean) < 5
    assert np.array_equal(result.pixels[result.matte == 0], picture[result.matte == 0])
    assert np.count_nonzero(result.matte) < 2.5 * np.count_nonzero((picture != clean).any(axis=2))
    assert not result.guessed


def test_the_estimate_is_not_forced_on_other_pictures(mark, scenes):
    for picture in [*scenes[12:], *stamped(scenes[12:], text="Ida Novak"), np.zeros((1, 1, 3), np.uint8)]:
        assert mark.unblend(picture) is None


@pytest.mark.parametrize(("options", "limit"), [({"colour": "grey"}, 5), ({"colour": "gold", "opacity": 0.7}, 7)])
def test_marks_of_any_colour_are_estimated(scenes, error_under_mark, options, limit):
    pictures = stamped(scenes, **options)
    mark = learnt(pictures, scenes)
    pairs = zip(pictures[:5], scenes, strict=False)
    assert np.mean([error_under_mark(mark.unblend(one).pixels, one, clean) for one, clean in pairs]) < limit


def test_a_mark_that_grows_with_the_picture_is_followed(scenes, error_under_mark):
    widths = np.linspace(230, 400, len(scenes)).astype(int)
    clean = [np.array(Image.fromarray(one).resize((width, 200))) for one, width in zip(scenes, widths, strict=True)]
    pictures = stamped(clean)
    mark = learnt(pictures, clean)
    pairs = zip(pictures[::3], clean[::3], strict=True)
    assert np.mean([error_under_mark(mark.unblend(one).pixels, one, truth) for one, truth in pairs]) < 10


def test_shots_of_one_scene_are_not_taken_for_a_mark(scenes):
    shots = [(scenes[0] * exposure).astype(np.uint8) for exposure in np.linspace(0.6, 1, 10)]
    with pytest.raises(NoSharedMarkError, match="8 different pictures"):
        learn_shared_mark([Preview.of(shot) for shot in shots], [], shots.__getitem__)


def test_the_command_removes_a_shared_mark_and_copies_a_clean_picture(tool, scenes, error_under_mark):
    pictures = stamped(scenes[:14])
    Path("in").mkdir()
    for number, picture in enumerate([*pictures, scenes[14]]):
        Image.fromarray(picture).save(f"in/{number:02}.png")
    done = tool("remove in --out out --same-mark --json")
    assert [row["method"] for row in done.rows] == ["same-mark"] * 14 + [None]
    assert np.mean([error_under_mark(read_rgb(f"out/{n:02}.png"), pictures[n], scenes[n]) for n in range(14)]) < 5
    assert Path("out/14.png").read_bytes() == Path("in/14.png").read_bytes()


@pytest.mark.parametrize("sightings", [(True, True), (True, False), (False, True)], ids=["both", "before", "after"])
def test_a_second_mark_goes_too_if_it_is_seen_before_or_after(mark, scenes, error_under_mark, monkeypatch, sightings):
    clean = scenes[14]
    (shared,) = stamped([clean], place="bottom")
    picture = stamp(shared, text="© Ida Novak", size=0.6, place="top").pixels
    first, second = (Image.fromarray(difference).getbbox() for difference in (shared - clean, picture - shared))
    answers = iter([[first, *[second] * sightings[0]], [second] * sightings[1], []])

    def detect_page(*_):
        boxes = np.array(next(answers), np.float32).reshape(-1, 4)
        return SimpleNamespace(boxes=boxes, scores=np.ones(len(boxes)))

    monkeypatch.setattr(sys.modules[RemovalPipeline.__module__], "detect_page", detect_page)
    pipeline = RemovalPipeline()
    pipeline.shared_mark = mark
    result = pipeline.remove(picture)
    assert result.method == "same-mark" and result.boxes[1:].tolist() == [list(second)]
    assert error_under_mark(result.pixels, shared, clean) < 5
    assert error_under_mark(result.pixels, picture, shared) < 0.7 * error_under_mark(picture, picture, shared)


def test_clean_pictures_of_masts_are_left_alone(scenes):
    assert not any(result.changed for result in remove(scenes[14:]))


def test_too_few_pictures_are_said_to_be_so_and_get_the_blind_result(scenes):
    pictures = stamped(scenes[:2])
    with pytest.warns(UserWarning, match="at least 10 pictures, not 2"):
        results = remove(pictures, same_mark=True)
    assert np.array_equal(results[0].pixels, remove(pictures[0]).pixels)


def test_different_marks_are_said_to_be_so(scenes):
    words = ["Harbour", "Linden", "Quill", "Marlow", "Osprey", "Juniper"]
    words += ["Fennel", "Tundra", "Bramble", "Willow", "Kestrel", "Cobalt"]
    pictures = [stamp(scene, **MARK | {"text": word}).pixels for scene, word in zip(scenes, words, strict=False)]
    with pytest.warns(UserWarning, match="No shared mark"):
        assert "same-mark" not in {result.method for result in remove(pictures, same_mark=True)}


def test_bars_that_the_pictures_share_are_no_part_of_the_mark(scenes):
    pictures = [np.pad(one, ((30, 30), (0, 0), (0, 0))) for one in stamped(scenes[:11], place="centre")]
    results = [result for result in remove(pictures, same_mark=True) if result.method == "same-mark"]
    assert len(results) >= 10
    assert all(90 < result.boxes[0][1] < result.boxes[0][3] < 162 for result in results)


def test_ten_pictures_are_enough_though_the_mark_is_faint_on_one(scenes):
    pictures = stamped(scenes[:9]) + stamped(scenes[9:10], opacity=0.02)
    assert [result.method for result in remove(pictures, same_mark=True)][:9] == ["same-mark"] * 9
