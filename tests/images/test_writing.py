import struct

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, IptcImagePlugin, PngImagePlugin

from watermark_lab import InputError
from watermark_lab.images import Picture, read_rgb, write_picture

IPTC = b"\x1c\x02\x74\x00\x03Ada"  # a copyright notice


def distance(first, second):
    return np.abs(np.asarray(first, int) - second).mean()


def in_mode(photo, mode):
    image = photo.quantize(40) if mode == "P" else photo.convert(mode)
    if "A" in mode:
        image.putalpha(Image.linear_gradient("L").resize(photo.size).transpose(Image.Transpose.FLIP_TOP_BOTTOM))
    return image


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *[("a.png", mode, {}) for mode in ("RGB", "RGBA", "L", "LA", "P")],
        ("a.png", "P", {"transparency": 3}),
        ("a.gif", "P", {"transparency": 3}),
        ("a.bmp", "RGB", {}),
        ("a.webp", "RGBA", {"lossless": True, "exact": True}),
        *[("a.tif", mode, {}) for mode in ("RGB", "LA", "CMYK")],
        *[("a.tif", "RGBA", {"compression": name}) for name in ("tiff_lzw", "tiff_adobe_deflate")],
        *[("a.jpg", "RGB", {"quality": 92, "subsampling": sampling}) for sampling in (0, 1, 2)],
        *[("a.jpg", mode, {"quality": 92, "progressive": True}) for mode in ("L", "CMYK")],
        ("a.jpg", "RGB", {"quality": 92, "keep_rgb": True, "restart_marker_rows": 1}),
    ],
)
def test_only_the_edited_area_changes(photo, edit, tmp_path, name, mode, options):
    in_mode(photo, mode).save(tmp_path / name, **options)
    out, wanted, away = edit(tmp_path / name)
    with Image.open(tmp_path / name) as before, Image.open(out) as after:
        assert (after.format, after.mode) == (before.format, before.mode)
        old, new = np.asarray(before.convert("RGBA")), np.asarray(after.convert("RGBA"))
    assert np.array_equal(old[away], new[away])
    assert np.array_equal(old[..., 3], new[..., 3])
    assert distance(old[20:36, 18:44, :3], wanted[20:36, 18:44]) > 15
    assert distance(new[20:36, 18:44, :3], wanted[20:36, 18:44]) < 3.5


@pytest.mark.parametrize("quality", [35, 75, 95])
def test_a_jpeg_keeps_its_quality_size_and_segments(photo, metadata, edit, tmp_path, quality):
    photo.save(tmp_path / "a.jpg", quality=quality, comment="mine", optimize=True, **metadata)
    out, wanted, _ = edit(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as before, Image.open(out) as after:
        assert (after.quantization, after.applist, after.size) == (before.quantization, before.applist, before.size)
    assert out.stat().st_size == pytest.approx((tmp_path / "a.jpg").stat().st_size, rel=0.05)
    assert distance(read_rgb(out), wanted) < 1


@pytest.mark.parametrize("suffix", ["webp", "avif", "heic"])
def test_other_lossy_formats_keep_about_their_quality_and_size(photo, edit, tmp_path, suffix):
    sizes = []
    for quality in (60, 90):
        path = tmp_path / f"{quality}.{suffix}"
        photo.save(path, quality=quality)
        out, wanted, _ = edit(path)
        assert distance(read_rgb(out), wanted) < 3.5
        assert out.stat().st_size < 2 * path.stat().st_size
        sizes.append(out.stat().st_size)
    assert sizes[0] < sizes[1]


@pytest.mark.parametrize("as_png", [False, True])
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
def test_a_rotated_portrait_stays_upright_with_its_metadata(photo, metadata, edit, tmp_path, suffix, as_png):
    path = tmp_path / f"a.{suffix}"
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", metadata["xmp"].decode())
    if suffix in ("tif", "avif"):  # Pillow would rewrite these, and spoil the ©
        (exif := Image.Exif()).load(metadata["exif"])
        exif[ExifTags.Base.Copyright] = "© Ada".encode()
        exif[ExifTags.Base.XMLPacket] = metadata["xmp"]
        metadata["exif"] = exif
    photo.save(path, pnginfo=text, **metadata)
    out, wanted, _ = edit(path, as_png)

    assert distance(read_rgb(out), wanted) < 3.5
    assert wanted.shape[:2] == photo.size
    with Image.open(out) as image:
        exif = image.getexif()
        if image.format == "AVIF":  # Pillow spoils the © of a turned one as it reads it, in the source too
            exif.load(image._decoder.get_info()[4])
        assert exif[ExifTags.Base.Copyright].encode("latin-1") == "© Ada".encode()
        assert exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.LensModel] == "50 mm"
        assert exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] == "N"
        assert (image.info["xmp"], image.info["icc_profile"]) == (metadata["xmp"], metadata["icc_profile"])


def test_iptc_copyright_is_kept_also_in_a_png(photo, edit, tmp_path):
    resources = b"Photoshop 3.0\0" + struct.pack(">4sHHI", b"8BIM", 0x404, 0, len(IPTC)) + IPTC
    photo.save(tmp_path / "a.jpg", extra=b"\xff\xed" + struct.pack(">H", len(resources) + 2) + resources)
    tifffile.imwrite(tmp_path / "b.tif", np.asarray(photo), extratags=[(33723, "I", 2, struct.unpack("<2I", IPTC))])
    for name in ("a.jpg", "b.tif"):
        with Image.open(edit(tmp_path / name)[0]) as image:
            assert IptcImagePlugin.getiptcinfo(image) == {(2, 116): b"Ada"}
        with Image.open(edit(tmp_path / name, as_png=True)[0]) as image:
            assert IPTC.hex() in image.info["Raw profile type iptc"]


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_sixteen_bit_png_keeps_every_bit(edit, tmp_path, channels):
    samples = np.random.default_rng(0).integers(1, 65536, (70, 80, channels), np.uint16).squeeze()
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(samples))
    out, _, away = edit(tmp_path / "a.png")
    written = imagecodecs.png_decode(out.read_bytes())
    assert (written.dtype, written.shape) == (samples.dtype, samples.shape)
    assert np.array_equal(written[away], samples[away])
    assert not np.array_equal(written, samples)


@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">", "compression": "lzw"}, {"tile": (32, 32), "compression": "zlib"}, {"planarconfig": 2}],
)
def test_a_turned_sixteen_bit_tiff_keeps_every_bit(edit, tmp_path, options):
    samples = np.random.default_rng(0).integers(65536, size=(70, 80, 3), dtype=np.uint16)
    stored = np.moveaxis(samples, 2, 0) if "planarconfig" in options else samples
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", extratags=[(274, "H", 1, 6)], **options)
    out, _, away = edit(tmp_path / "a.tif")
    assert np.array_equal(tifffile.imread(out)[away], np.rot90(samples, -1)[away])


def test_a_ten_bit_heif_stays_ten_bit(photo, edit, tmp_path):
    deep = np.asarray(photo).astype(np.uint16) * 257
    pillow_heif.encode("RGB;16", photo.size, deep.tobytes(), tmp_path / "a.heif", quality=90)
    out, wanted, _ = edit(tmp_path / "a.heif")
    assert pillow_heif.open_heif(out).info["bit_depth"] == 10
    assert distance(read_rgb(out), wanted) < 3


def test_an_unchanged_picture_is_copied_or_converted_exactly(photo, tmp_path):
    photo.save(tmp_path / "a.jpg")
    picture = Picture(tmp_path / "a.jpg")
    picture.paint(picture.rgb())
    write_picture([picture], tmp_path / "b.jpg")
    write_picture([picture], tmp_path / "b.png", as_png=True)
    assert (tmp_path / "b.jpg").read_bytes() == (tmp_path / "a.jpg").read_bytes()
    assert np.array_equal(read_rgb(tmp_path / "b.png"), read_rgb(tmp_path / "a.jpg"))


def test_a_failed_write_leaves_nothing_behind(photo, tmp_path, monkeypatch):
    def fail_halfway(picture, path):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr("watermark_lab.images.formats.png.convert", fail_halfway)
    with pytest.raises(InputError, match=r"a\.png.*No space"):
        write_picture([Picture(photo)], tmp_path / "a.png")
    assert not list(tmp_path.iterdir())
