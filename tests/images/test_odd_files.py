"""Ways of storing a picture that Pillow misreads, or does not write back."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from watermark_lab import InputError
from watermark_lab.images import Picture, find_pictures, read_rgb, upright_size, write_picture

RIGHTS = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><dc:rights>Ada</dc:rights></x:xmpmeta>'
TURNED = [(274, "H", 1, 6)]


def distance(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second)).mean()


def notes_of(path):
    picture = Picture(path)
    picture.paint(255 - picture.rgb())
    return write_picture([picture], path.with_stem("out"))


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(257)], ids=["8", "16"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "CMYK"])
def test_a_turned_tiff_reads_as_the_plain_picture(photo, tmp_path, mode, depth, planes, compression):
    stored = np.rot90(np.asarray(photo.convert(mode))) * depth
    layout = {"photometric": {"L": "minisblack", "CMYK": "separated"}.get(mode, "rgb")}
    if mode != "L" and planes == "separate":
        stored, layout = np.moveaxis(stored, 2, 0), layout | {"planarconfig": planes}
    tifffile.imwrite(tmp_path / "a.tif", stored, compression=compression, extratags=TURNED, **layout)
    wanted = photo.convert(mode).convert("RGB")
    assert np.array_equal(read_rgb(tmp_path / "a.tif"), wanted)
    assert np.array_equal(Picture(tmp_path / "a.tif").rgb(), wanted)
    assert read_rgb(tmp_path / "a.tif", 50).shape == (34, 50, 3)


def test_a_deep_tiff_whose_zero_is_white_is_no_negative(photo, edit, tmp_path):
    grey = np.asarray(photo.convert("L"))
    tifffile.imwrite(tmp_path / "a.tif", (255 - grey) * np.uint16(257), photometric="miniswhite")
    out, _, away = edit(tmp_path / "a.tif")
    assert np.array_equal(read_rgb(tmp_path / "a.tif")[..., 0], grey)
    assert np.array_equal(read_rgb(out)[away][:, 0], grey[away])


def test_a_deep_premultiplied_tiff_keeps_its_colours(photo, edit, tmp_path):
    samples = np.asarray(photo.convert("RGBA")) * np.uint16(257) // 2
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=["assocalpha"])
    out, _, away = edit(tmp_path / "a.tif")
    assert distance(tifffile.imread(out)[away][:, :3] / 257 + 0.5, np.asarray(photo)[away]) < 0.1


@pytest.mark.parametrize("name", ["a.tif", "a.avif"])
def test_an_orientation_in_the_xmp_does_not_turn_the_result_again(photo, metadata, edit, tmp_path, name):
    xmp = RIGHTS.replace(b"<dc:rights>", b'<rdf:Description tiff:Orientation="6"/><dc:rights>')
    if name == "a.tif":
        tifffile.imwrite(tmp_path / name, np.asarray(photo), extratags=[*TURNED, (700, "B", len(xmp), xmp)])
    else:
        photo.save(tmp_path / name, exif=metadata["exif"], xmp=xmp)
    out, wanted, _ = edit(tmp_path / name)
    assert read_rgb(out).shape == wanted.shape and distance(read_rgb(out), wanted) < 4
    assert b"<dc:rights>Ada" in out.read_bytes()


@pytest.mark.parametrize("as_png", [False, True])
def test_a_gif_keeps_its_xmp(photo, edit, tmp_path, as_png):
    photo.save(path := tmp_path / "a.gif")
    extension = b"!\xff\x0bXMP DataXMP" + RIGHTS + bytes([1, *range(255, -1, -1), 0])
    path.write_bytes(path.read_bytes()[:-1] + extension + b";")
    out, wanted, away = edit(path, as_png)
    assert np.array_equal(read_rgb(out)[away], wanted[away])
    assert Image.open(out).info["xmp"] == RIGHTS if as_png else extension in out.read_bytes()


def test_a_bmp_keeps_its_alpha(photo, edit, tmp_path):
    alpha = np.asarray(photo.convert("L")) | 1
    cv2.imwrite(str(tmp_path / "a.bmp"), np.dstack([photo, alpha]))
    assert np.array_equal(Image.open(edit(tmp_path / "a.bmp")[0]).getchannel("A"), alpha)


def test_a_lab_tiff_becomes_rgb_without_its_lab_profile(photo, tmp_path):
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    ImageCms.profileToProfile(photo, *profiles, outputMode="LAB").save(tmp_path / "a.tif")
    assert notes_of(tmp_path / "a.tif") == ["not kept: the Lab colour space, which became RGB"]
    write_picture([Picture(tmp_path / "a.tif")], tmp_path / "out.png", as_png=True)
    assert ["icc_profile" in Image.open(tmp_path / name).info for name in ("a.tif", "out.tif", "out.png")] == [1, 0, 0]


def test_a_dropped_clip_or_channel_is_noted(photo, tmp_path):
    photo.save(path := tmp_path / "a.jpg")
    assert notes_of(path) == []
    path.write_bytes(path.read_bytes() + b"\0\0\0\x18ftypmp42")
    assert "motion clip" in notes_of(path)[0]
    tifffile.imwrite(tmp_path / "a.tif", np.asarray(photo.convert("RGBA")), extrasamples=["unspecified"])
    assert "channels" in notes_of(tmp_path / "a.tif")[0]


def test_a_link_that_leads_in_a_circle_fails_alone(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "b.jpg").symlink_to("b.jpg")
    assert [path.name for path in find_pictures(tmp_path)] == ["a.jpg", "b.jpg"]
    with pytest.raises(InputError, match=r"b\.jpg"):
        read_rgb(tmp_path / "b.jpg")


@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(257)], ids=["8", "16"])
def test_a_tiff_that_only_its_xmp_turns_has_one_shape(photo, tmp_path, depth):
    xmp = b'<rdf:Description tiff:Orientation="6"/>'
    tifffile.imwrite(path := tmp_path / "a.tif", np.rot90(photo) * depth, extratags=[(700, "B", len(xmp), xmp)])
    assert upright_size(path) == photo.size
    assert np.array_equal(read_rgb(path), photo) and np.array_equal(Picture(path).rgb(), photo)


@pytest.mark.parametrize("layout", [{}, {"byteorder": ">", "compression": "lzw"}, {"planarconfig": "separate"}])
@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(257)], ids=["8", "16"])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
def test_a_grey_tiff_with_alpha_keeps_both(photo, edit, tmp_path, photometric, depth, layout):
    grey = np.asarray(photo.convert("L")) * depth
    alpha = np.full_like(grey, 255 * depth)
    alpha[60:] = 0
    stored = np.stack([~grey if photometric == "miniswhite" else grey, alpha], 0 if "planarconfig" in layout else 2)
    tifffile.imwrite(path := tmp_path / "a.tif", stored, photometric=photometric, extrasamples=["unassalpha"], **layout)
    assert np.array_equal(read_rgb(path)[..., 0], np.where(alpha, grey // depth, 255))
    out, _, away = edit(path)
    assert np.array_equal(tifffile.imread(out)[away], np.dstack([grey, alpha])[away])


@pytest.mark.parametrize("as_png", [False, True])
def test_a_tiff_may_declare_its_xmp_as_text(photo, edit, tmp_path, as_png):
    xmp = RIGHTS.replace(b"Ada", "© Ada".encode())
    tifffile.imwrite(path := tmp_path / "a.tif", np.asarray(photo), extratags=[(700, "s", 0, xmp)])
    assert np.array_equal(read_rgb(path), photo)
    assert Image.open(edit(path, as_png)[0]).info["xmp"] == xmp


@pytest.mark.parametrize(
    ("mode", "depth", "compression", "is_loaded"),
    [("L", 1, None, False), ("RGBA", 1, None, False), ("RGB", 257, None, False), ("RGB", 1, "zlib", True)],
)
def test_a_turned_tiff_that_the_caller_opened_is_upright(photo, tmp_path, mode, depth, compression, is_loaded):
    upright = np.asarray(photo.convert(mode)) * np.min_scalar_type(depth).type(depth)
    tifffile.imwrite(tmp_path / "a.tif", np.rot90(upright), compression=compression, extratags=TURNED)
    with Image.open(tmp_path / "a.tif") as image:
        if is_loaded:
            image.load()
        assert upright_size(image) == photo.size
        assert np.array_equal(read_rgb(image), photo.convert(mode).convert("RGB"))
        assert np.array_equal(Picture(image).pixels, upright)


def test_an_imagej_stack_no_longer_claims_that_its_pages_lie_in_one_run(photo, tmp_path):
    stack = np.moveaxis(np.asarray(photo), 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    pages = Picture.each_page(tmp_path / "a.tif")
    pages[1].paint(255 - pages[1].rgb())
    write_picture(pages, tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as written:
        assert "images" not in written.imagej_metadata and written.series[0].axes == "ZYX"
        assert np.array_equal(written.asarray(), [stack[0], 255 - stack[1], stack[2]])


def test_an_avif_of_over_half_the_pixel_limit_is_read(tmp_path):
    Image.new("L", (8000, 7000), 90).save(tmp_path / "a.avif", speed=10, subsampling="4:0:0")
    assert np.abs(read_rgb(tmp_path / "a.avif", 64).astype(int) - 90).max() <= 1
