import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from watermark_lab import InputError, remove, stamp
from watermark_lab.images import read_rgb
from watermark_lab.removal.same_mark.known_mark import KnownMark
from watermark_lab.removal.same_mark.pair import logo_from_pair
from watermark_lab.stamping.artwork import Artwork
from watermark_lab.tools.remove import OTHER_MARK, STILL_SEEN

CLEAN = data.chelsea()[20:260, 60:380]
OTHER = data.coffee()[:360, :480]


@pytest.fixture(scope="module")
def logo():
    logo = Image.new("RGBA", (600, 200))
    pen = ImageDraw.Draw(logo)
    pen.ellipse((0, 10, 180, 190), fill=(20, 110, 230))
    pen.regular_polygon((90, 100, 60), 3, fill=(250, 220, 40))
    pen.text((200, 20), "Norvia", fill=(240, 250, 240), font_size=130, stroke_width=4)
    return logo.crop(logo.getbbox())


def exported(photo, logo, width=170, corner=(90, 140), opacity=0.5):
    """As another program would."""
    small = logo.resize((width, round(width * logo.height / logo.width)), Image.Resampling.LANCZOS)
    small.putalpha(small.getchannel("A").point(lambda alpha: round(alpha * opacity)))
    picture = Image.fromarray(photo)
    picture.paste(small, corner, small)
    return np.array(picture)


@pytest.mark.parametrize(("suffix", "limit"), [("png", 3), ("jpg", 8)])
def test_a_logo_is_divided_out_and_a_picture_without_it_is_copied(tool, logo, error_under_mark, suffix, limit):
    picture = exported(CLEAN, logo)
    logo.save("logo.png")
    Image.fromarray(picture).save(f"a.{suffix}", quality=85)
    Image.fromarray(CLEAN).save(f"b.{suffix}")
    marked, _ = tool(f"remove a.{suffix} b.{suffix} --out out --logo logo.png --json").rows
    assert (marked["method"], marked["guessed"]) == ("logo", False)
    assert np.abs(np.subtract(marked["boxes"][0]["xyxy"][:3], [90, 140, 260])).max() <= 3
    assert error_under_mark(read_rgb(f"out/a.{suffix}"), picture, CLEAN) < limit
    assert Path(f"out/b.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()


@pytest.mark.parametrize("style", [{"angle": 20}, {"tile": True, "size": 0.35}], ids=["turned", "tiled"])
def test_a_turned_or_tiled_logo_is_found(logo, error_under_mark, style):
    picture = stamp(CLEAN, logo=logo, **style).pixels
    assert error_under_mark(remove(picture, logo=logo).pixels, picture, CLEAN) < 6


@pytest.mark.parametrize("quality", [None, 85])
def test_a_large_turned_logo_is_found_from_a_rough_box_with_its_true_opacity(logo, quality):
    clean = data.astronaut()[100:420, :400]
    turned = logo.resize((300, 300 * logo.height // logo.width)).rotate(-23, Image.Resampling.BICUBIC, expand=True)
    picture = exported(clean, turned, turned.width, (40, 70), opacity=0.4)
    box = np.add([Image.fromarray(picture - clean).getbbox()], [5, -4, 3, 6])
    result = KnownMark([Artwork.from_logo(logo)]).unblend(read_rgb(as_jpeg(picture)) if quality else picture, box)
    assert result.matte.max() / 255 == pytest.approx(0.4, rel=0.03)


def test_the_colours_that_a_jpeg_spreads_around_a_logo_go_too(logo):
    clean = np.full((160, 240, 3), 150, np.uint8)
    picture = exported(clean, logo, corner=(31, 51))
    given, outside = read_rgb(as_jpeg(picture)), (picture == clean).all(axis=2)
    result = KnownMark([Artwork.from_logo(logo)]).unblend(given, np.empty((0, 4)))
    assert result.pixels[outside].std() < 0.7 * given[outside].std()
    assert np.array_equal(result.pixels[result.matte == 0], given[result.matte == 0])


def test_an_opaque_logo_is_filled_in(logo, error_under_mark):
    picture = exported(CLEAN, logo, opacity=1)
    result = remove(picture, logo=logo)
    assert result.guessed and error_under_mark(result.pixels, picture, CLEAN) < 35


def test_a_text_is_removed_and_another_text_is_left_for_review(error_under_mark):
    picture = stamp(CLEAN, text="© Ada Lovel", size=0.7, opacity=0.6).pixels
    assert error_under_mark(remove(picture, text="© Ada Lovel").pixels, picture, CLEAN) < 4
    other = remove(picture, text="© Ida Novak")
    assert (other.changed, other.reason) == (False, OTHER_MARK)


def test_a_second_mark_stays_and_is_reported(logo):
    picture = stamp(CLEAN, text="© Ada Lovel", size=0.8, opacity=0.7, place="top").pixels
    result = remove(exported(picture, logo), logo=logo)
    assert result.reason == STILL_SEEN and np.array_equal(result.pixels[:130], picture[:130])


@pytest.mark.parametrize(("suffix", "limit"), [("png", 4), ("jpg", 11)])
def test_a_pair_teaches_the_mark_though_the_export_was_resized(tool, logo, error_under_mark, suffix, limit):
    Image.fromarray(OTHER).save("original.jpg", quality=95)
    small = cv2.resize(read_rgb("original.jpg"), (320, 240), interpolation=cv2.INTER_AREA)
    Image.fromarray(exported(small, logo)).save(f"export.{suffix}", quality=85)
    Image.fromarray(picture := exported(CLEAN, logo, corner=(20, 30))).save(f"a.{suffix}", quality=85)
    assert tool(f"remove a.{suffix} --out out --pair original.jpg export.{suffix} --json").rows[0]["method"] == "pair"
    assert error_under_mark(read_rgb(f"out/a.{suffix}"), picture, CLEAN) < limit


def test_a_pair_teaches_a_logo_whose_colours_blend(logo):
    graded = np.array(logo)
    graded[..., 0], graded[..., 2] = np.linspace(0, 255, logo.width), np.linspace(255, 0, logo.height)[:, None]
    graded = Image.fromarray(graded)
    learnt, opacity = logo_from_pair(OTHER, exported(OTHER, graded, width=300, corner=(90, 60)))
    assert opacity == pytest.approx(0.5, abs=0.02)
    drawn, true = (
        Image.alpha_composite(Image.new("RGBA", (150, 45), "grey"), one.crop(one.getbbox()).resize((150, 45)))
        for one in (Image.fromarray(learnt), graded)
    )
    assert np.median(np.abs(np.subtract(drawn, true, dtype=int))[np.array(true)[..., 1] != 128]) < 4


def test_a_mark_is_learnt_at_full_size_from_a_large_pair(logo):
    clean = cv2.resize(OTHER, (1800, 1350))
    learnt, opacity = logo_from_pair(clean, exported(clean, logo, corner=(1620, 1280)))
    left, _, right, _ = Image.fromarray(learnt).getbbox()
    assert right - left == pytest.approx(170, abs=2) and opacity == pytest.approx(0.5, abs=0.03)


def test_the_logo_is_not_overwritten(tool, logo):
    Path("out").mkdir()
    logo.save("out/a.png")
    Image.fromarray(CLEAN).save("a.png")
    assert "among the inputs" in tool("remove a.png --logo out/a.png --out out --overwrite").stderr


def test_a_picture_smaller_than_any_logo_is_left_alone(logo):
    assert not any(result.changed for result in remove([CLEAN[:1, :1], CLEAN[:3], CLEAN[:20, :20]], logo=logo))


def as_jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text": "a", "same_mark": True}, "--text and --same-mark"),
        ({"font": "a.ttf"}, "go with --text"),
        ({"pair": CLEAN}, "two pictures"),
        ({"pair": (CLEAN, as_jpeg(CLEAN))}, "no mark"),
        ({"pair": (CLEAN, OTHER)}, "differs all over"),
        ({"pair": (CLEAN, CLEAN[:100])}, "not cropped"),
    ],
)
def test_evidence_that_cannot_be_meant_is_an_error(options, cause):
    with pytest.raises(InputError, match=cause):
        remove(CLEAN, **options)
