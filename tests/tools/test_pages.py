"""Files of several pages, through the tools."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence
from skimage import data

from watermark_lab import InputError, detect, remove, stamp
from watermark_lab.images import Picture, opening, read_rgb, write_picture

CLEAN = [data.coffee()[:256, :320], data.chelsea(), data.coffee()[200:, 300:]]


@pytest.fixture(scope="module")
def pages():
    return [CLEAN[0], stamp(CLEAN[1], text="© Ada Lovel", size=0.5).pixels, CLEAN[2]]


def write(name, pages, **options):
    first, *further = map(Image.fromarray, pages)
    options |= {"quality": 90} if name.endswith("heic") else {}
    first.save(name, save_all=True, append_images=further, **options)


def frames(name):
    with Image.open(name) as image:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)]


def changed(before, after):
    return (np.abs(before.astype(int) - after) > 40).any(axis=2).mean() > 0.002


@pytest.mark.parametrize("name", ["a.tif", "a.heic"])
def test_a_mark_on_page_two_is_found_and_removed(tool, pages, error_under_mark, name):
    write(name, pages)
    (row,) = tool(f"detect {name} --json --draw seen").rows
    assert row["watermarked"] and [page["watermarked"] for page in row["pages"]] == [False, True, False]
    assert {box["page"] for box in row["boxes"]} == {2} and row["score"] == row["pages"][1]["score"]
    assert read_rgb("seen/a.page2.jpg").shape == CLEAN[1].shape
    found = detect(name)
    assert found.watermarked and np.array_equal(found.boxes, found.pages[1].boxes)

    (row,) = tool(f"remove {name} --out out --json --save-matte").rows
    assert row["changed"] and [page["changed"] for page in row["pages"]] == [False, True, False] and not row["notes"]
    first, second, third = frames(f"out/{name}")
    assert error_under_mark(second, pages[1], CLEAN[1]) < 0.6 * error_under_mark(pages[1], pages[1], CLEAN[1])
    assert not changed(first, CLEAN[0]) and not changed(third, CLEAN[2])
    assert sorted(path.name for path in Path("out").iterdir()) == sorted(
        [name, name.replace(".", ".page2.") + ".matte.png"]
    )
    remove(name).save(f"again-{name}")
    assert Path(f"again-{name}").read_bytes() == Path(f"out/{name}").read_bytes()


@pytest.mark.parametrize("name", ["a.tif", "a.heic"])
def test_every_page_is_stamped(tool, name):
    write(name, CLEAN)
    assert tool(f"stamp {name} --out out --text Ada").stdout == f"{name}: stamped\n"
    assert [changed(*pair) for pair in zip(CLEAN, frames(f"out/{name}"), strict=True)] == [True] * 3


def test_the_main_picture_of_a_heic_is_page_one_and_stays_the_main_one(tool):
    write("a.heic", CLEAN, primary_index=1)
    result = stamp("a.heic", text="Ada")
    result.save("b.heic")
    assert result.pixels.shape == read_rgb("b.heic").shape == CLEAN[1].shape
    assert [frame.shape for frame in frames("b.heic")] == [page.shape for page in CLEAN]


def test_as_png_each_page_has_a_file_and_none_replaces_another(tool):
    write("a.tif", CLEAN)
    assert "up to a.page3.png" in tool("stamp a.tif --out out --text Ada --format png").stdout
    for name, page in zip(["a.png", "a.page2.png", "a.page3.png"], stamp("a.tif", text="Ada").pages, strict=True):
        assert np.array_equal(read_rgb(f"out/{name}"), page.pixels)
    Path("out/a.png").unlink()
    assert "a.page2.png exists" in tool("stamp a.tif --out out --text Ada --format png").stderr
    assert "among the inputs" in tool("stamp a.tif --logo out/a.page3.png --out out --format png --overwrite").stderr
    with pytest.raises(InputError, match=r"page2\.png exists"):
        stamp("a.tif", text="Ada").save("out/a.png")
    assert not Path("out/a.png").exists()


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"bigtiff": True}])
def test_unchanged_pages_of_a_tiff_stay_as_they_were_stored(tool, pages, options):
    with tifffile.TiffWriter("a.tif", **options) as file:
        file.write(CLEAN[0], tile=(64, 64), compression="jpeg", description="first", metadata=None)
        file.write(CLEAN[0][::4, ::4], subfiletype=1)  # a thumbnail
        file.write(pages[1] * np.uint16(257), compression="zlib", description="second", metadata=None)
        file.write(data.page() < 128, compression="packbits", description="third", metadata=None)
    pictures = Picture.each_page("a.tif")
    pictures[1].paint(np.vstack([pages[1][:50], 255 - pages[1][50:]]))
    write_picture(pictures, Path("out/a.tif"))
    with tifffile.TiffFile("a.tif") as before, tifffile.TiffFile("out/a.tif") as after:
        assert [page.description for page in after.pages] == ["first", "second", "third"]
        assert np.array_equal(after.pages[1].asarray()[:50], pages[1][:50] * np.uint16(257))
        for old, new in [(before.pages[0], after.pages[0]), (before.pages[3], after.pages[2])]:
            assert (old.compression, old.databytecounts) == (new.compression, new.databytecounts)
            assert np.array_equal(old.asarray(), new.asarray())


def test_a_bad_page_is_named_and_too_many_are_refused(tool, monkeypatch):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(CLEAN[0])
        file.write(np.zeros((9, 9), np.float32))
    for call in ("detect", "remove --out out", "stamp --text Ada --out out"):
        assert tool(f"{call} a.tif --json").rows[0]["error"].startswith("page 2: signed and floating-point")
    monkeypatch.setattr(opening, "PAGE_LIMIT", 1)
    assert "more pages than the limit" in tool("detect a.tif").stderr


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "gif", "webp", "heic", "avif"])
def test_a_result_owns_its_data(tool, suffix):
    for name, pixels in [("tmp", CLEAN[0]), ("other", CLEAN[2])]:
        Image.fromarray(pixels).save(f"{name}.{suffix}")
    original = Path(f"tmp.{suffix}").read_bytes()
    stamped, clean = stamp(f"tmp.{suffix}", text="Ada"), remove(f"tmp.{suffix}")
    stamped.save(f"early.{suffix}")
    shutil.copyfile(f"other.{suffix}", f"tmp.{suffix}")
    pickle.loads(pickle.dumps(stamped)).save(f"late.{suffix}")
    Path(f"tmp.{suffix}").unlink()
    clean.save(f"other.{suffix}", overwrite=True)
    assert Path(f"late.{suffix}").read_bytes() == Path(f"early.{suffix}").read_bytes()
    assert Path(f"other.{suffix}").read_bytes() == original and clean.pixels.shape == CLEAN[0].shape


def test_a_result_does_not_follow_the_callers_array_or_image():
    array, image = CLEAN[0].copy(), Image.fromarray(CLEAN[0])
    results = remove([array, image])
    array[:] = 0
    image.close()
    assert all(np.array_equal(result.pixels, CLEAN[0]) for result in results)
