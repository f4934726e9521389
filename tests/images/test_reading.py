import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from watermark_lab import InputError
from watermark_lab.images import Picture, find_pictures, read_rgb, upright_size


def exif_with(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_pictures_are_read_as_a_viewer_shows_them(photo, tmp_path, suffix, orientation):
    path = tmp_path / f"turned.{suffix}"
    photo.save(path, exif=exif_with(orientation))
    with Image.open(path) as image:
        shown = ImageOps.exif_transpose(image)
    assert np.array_equal(read_rgb(path), shown)
    assert np.array_equal(Picture(path).rgb(), shown)
    assert upright_size(path) == shown.size


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_a_rotated_phone_picture_is_read_upright(photo, tmp_path, suffix):
    path = tmp_path / f"portrait.{suffix}"
    photo.save(path, exif=exif_with(6), quality=90)
    assert upright_size(path) == photo.size[::-1]
    assert np.abs(read_rgb(path).astype(int) - np.rot90(photo, -1)).mean() < 5


def test_a_shrunk_jpeg_matches_the_whole_one_shrunk(photo, tmp_path):
    photo.resize((1490, 1010)).save(tmp_path / "large.jpg", exif=exif_with(8))
    fast, slow = read_rgb(tmp_path / "large.jpg", 200), read_rgb(read_rgb(tmp_path / "large.jpg"), 200)
    assert fast.shape == slow.shape == (200, 136, 3)
    assert np.abs(fast.astype(int) - slow).mean() < 3


def test_a_callers_image_is_left_as_it_was(photo, tmp_path):
    photo.resize((800, 600)).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as image:
        read_rgb(image, 50)
        assert image.size == (800, 600)


def test_sixteen_bits_are_scaled_and_transparency_is_white():
    assert read_rgb(np.full((2, 2), 257 * 100, np.uint16)).tolist() == [[[100] * 3] * 2] * 2
    assert (read_rgb(Image.new("RGBA", (2, 2), (0, 0, 0, 0))) == 255).all()


@pytest.mark.parametrize("array", [np.zeros((4, 4, 3)), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 4), np.uint8)])
def test_arrays_that_are_no_pictures_are_refused(array):
    with pytest.raises(InputError, match="a picture array must be"):
        read_rgb(array)


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "avif"])
def test_animations_are_refused(photo, tmp_path, suffix):
    path = tmp_path / f"moving.{suffix}"
    photo.save(path, save_all=True, append_images=[ImageOps.mirror(photo)])
    with pytest.raises(InputError, match=r"moving\..*animation"):
        read_rgb(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_500, 60_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "huge.png")
    content = bytearray((tmp_path / "huge.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "huge.png").write_bytes(content)
    with pytest.raises(InputError, match="limit of 110 megapixels"):
        read_rgb(tmp_path / "huge.png")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif", "gif", "bmp"])
def test_a_damaged_file_is_handled_or_named(photo, metadata, edit, tmp_path, suffix):
    path = tmp_path / f"damaged.{suffix}"
    photo.resize((64, 56)).save(path, **metadata)
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(InputError, match=path.name):
        read_rgb(path)

    rng = np.random.default_rng(0)
    for _ in range(int(os.environ.get("DAMAGED_FILES", 6))):
        damaged = whole.copy()
        damaged[rng.integers(min(len(whole), rng.choice([300, 1200, 9999])), size=3)] = rng.integers(256, size=3)
        path.write_bytes(damaged)
        try:
            assert read_rgb(path, 32).shape[2] == 3
            edit(path, as_png=rng.random() < 0.5)
        except InputError as error:
            assert path.stem in str(error)


def test_folders_are_searched_in_order_without_hidden_files_or_loops(tmp_path):
    for name in ["b.JPG", "a/z.png", "a/._z.png", ".cache/c.png", "notes.txt", "c.heic"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/up").symlink_to(tmp_path)
    assert [path.relative_to(tmp_path) for path in find_pictures(tmp_path)] == [
        Path(name) for name in ("a/z.png", "b.JPG", "c.heic")
    ]
    with pytest.raises(InputError, match="missing"):
        list(find_pictures(tmp_path / "missing"))
