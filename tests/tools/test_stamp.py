import numpy as np
import pytest
from PIL import Image, ImageCms

from watermark_lab import InputError, stamp
from watermark_lab.images import read_rgb
from watermark_lab.stamping import placement

BLACK = np.zeros((200, 300, 3), np.uint8)
RED_BAR = np.full((10, 20, 4), (255, 0, 0, 255), np.uint8)


def box_of(pixels):
    return Image.fromarray(pixels).getbbox()


def test_a_logo_is_blended_at_its_opacity_size_and_place():
    stamped = stamp(BLACK + 100, logo=RED_BAR, opacity=0.25, size=0.2, place="bottom-right").pixels
    assert box_of(stamped - 100) == (235, 165, 295, 195)
    assert stamped[180, 260].tolist() == [139, 75, 75]
    assert not BLACK.any()


def test_a_mark_is_shrunk_to_fit_and_can_seek_detail():
    assert box_of(stamp(BLACK[:50], logo=RED_BAR, size=1).pixels)[1::2] == (1, 49)
    busy = BLACK.copy()
    busy[130:170, 30:100] = np.random.default_rng(0).integers(200, size=(40, 70, 3))
    left, top, right, bottom = box_of(stamp(busy, logo=RED_BAR, size=0.2, place="detail").pixels - busy)
    assert left >= 28 and top >= 128 and right <= 102 and bottom <= 172


def test_tiles_reach_every_part():
    stamped = stamp(BLACK, text="Ada Lovel", tile=True).pixels
    assert stamped.reshape(2, 100, 3, 100, 3).any(axis=(1, 3, 4)).all()


@pytest.mark.parametrize("tile", [False, True])
def test_a_huge_mark_drawn_small_and_enlarged_lies_in_the_same_place(monkeypatch, tile):
    whole = stamp(BLACK, logo=RED_BAR, tile=tile, angle=0, size=0.8).pixels
    monkeypatch.setattr(placement, "_OVERLAY_PIXELS", 15_000 if tile else 7_200)
    assert np.abs(stamp(BLACK, logo=RED_BAR, tile=tile, angle=0, size=0.8).pixels.astype(int) - whole).mean() < 1.5


def test_white_text_shows_on_white():
    assert stamp(BLACK + 255, text="Ada").pixels.min() < 200


@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        ({"text": "Ada \U00013000"}, r"no font has .*U\+13000"),
        ({"text": " "}, "blank"),
        ({"text": ""}, "blank"),
        ({"text": "a" * 301}, "limit is 300"),
        ({"text": "Ada", "font": __file__}, "not a usable font"),
        ({"logo": RED_BAR * 0}, "blank"),
        ({"logo": "missing.svg"}, "missing.svg"),
        ({"logo": RED_BAR, "text": "Ada"}, "either"),
        ({}, "either"),
    ],
)
def test_a_mark_that_cannot_be_drawn_is_an_error(mark, cause):
    with pytest.raises(InputError, match=cause):
        stamp(BLACK, **mark)


def test_a_mark_that_would_not_show_is_an_error():
    with pytest.raises(InputError, match="would not show"):
        stamp(np.zeros((50, 50, 4), np.uint8), text="Ada")


def test_hardening_depends_on_picture_and_seed_and_is_hardly_more_visible(scenes):
    def marks(**options):
        return [
            stamp(picture, text="Ada Lovel", size=0.8, **options).pixels - picture for picture in (BLACK, BLACK + 1)
        ]

    first, second = marks(harden=True)
    assert np.array_equal(first, marks(harden=True)[0])
    assert np.abs(first.astype(int) - second).max() > 30
    assert np.abs(first.astype(int) - marks(harden=True, seed=1)[0]).max() > 30

    def change(**options):
        stamped = stamp(scenes, text="Ada Lovel", size=0.8, **options)
        return np.sqrt(np.square(np.array([one.pixels for one in stamped], float) - scenes).mean())

    assert 0.9 < change(harden=True) / change() < 1.15


def test_the_mark_is_upright_on_a_rotated_grey_photo(tool):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (300, 200)).save("turned.jpg", exif=exif, quality=95)
    Image.fromarray(RED_BAR).save("logo.png")
    assert tool("stamp turned.jpg --out out --logo logo.png --place top-left --size 0.2").exit_code == 0
    assert box_of(read_rgb("out/turned.jpg")[..., 0] > 20) == (5, 5, 65, 35)
    assert Image.open("out/turned.jpg").mode == "L"


def test_saving_replaces_nothing_unasked(tmp_path):
    Image.fromarray(BLACK).save(tmp_path / "a.jpg")
    stamped = stamp(tmp_path / "a.jpg", text="Ada")
    stamped.save(tmp_path / "b.png")
    assert np.array_equal(read_rgb(tmp_path / "b.png"), stamped.pixels)
    for name, overwrite, cause in [("a.jpg", True, "the input"), ("b.png", False, "exists"), ("c.gif", False, ".png")]:
        with pytest.raises(InputError, match=cause):
            stamped.save(tmp_path / name, overwrite=overwrite)


@pytest.mark.parametrize(("on_swapped", "wanted"), [(False, (40, 30, 200)), (True, (200, 30, 40))])
def test_a_logo_is_converted_from_its_own_profile_to_the_photos(tmp_path, on_swapped, wanted):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")  # red and blue
    Image.new("RGB", (40, 40), (200, 30, 40)).save(tmp_path / "logo.png", icc_profile=swapped)
    Image.new("RGB", (90, 90)).save(tmp_path / "a.png", icc_profile=swapped if on_swapped else None)
    assert stamp(tmp_path / "a.png", logo=tmp_path / "logo.png", opacity=1).pixels[45, 45] == pytest.approx(
        wanted, abs=2
    )
