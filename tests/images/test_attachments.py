"""Gain maps, depth maps, further views and deep samples outlast an edit."""

import io
import struct
import tempfile

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from watermark_lab import stamp
from watermark_lab.images import Picture, read_rgb, write_picture
from watermark_lab.images.containers.heif import Container, Item, Property
from watermark_lab.images.formats import heif_codecs, jpeg_blocks

BOX = np.s_[20:50, 30:90]
INSIDE, AWAY = np.s_[12:23, 18:42], np.s_[38:, :]  # in a map of half the size
GAIN_MAP, DEPTH_MAP = b"urn:com:apple:photo:2020:aux:hdrgainmap", b"urn:mpeg:hevc:2015:auxid:2"


def distance(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second)).mean()


def encoded(image, file_format, **options):
    image.save(content := io.BytesIO(), file_format, **{"quality": 95} | options)
    return content.getvalue()


def likeness(photo):
    return Image.fromarray(np.asarray(photo)).convert("L").resize((74, 50))


def covered(path, as_png=False):
    """Cover a box, as the file stores it, with grey. Returns the new file and the notes."""
    picture = Picture(path)
    pixels = picture.rgb()
    (np.rot90(pixels) if len(pixels) > pixels.shape[1] else pixels)[BOX] = 128
    picture.paint(pixels)
    out = path.with_name("out" + (".png" if as_png else path.suffix))
    return out, write_picture([picture], out, as_png=as_png)


def assert_follows_the_edit(gain, photo):
    old, new = np.asarray(likeness(photo)), np.atleast_3d(gain)[..., 0]
    assert old[INSIDE].std() > 20 and new[INSIDE].std() < 4 and abs(new[INSIDE].mean() - 128) < 10
    assert distance(new[AWAY], old[AWAY]) < 3


def multi_picture(path, main, *further, xmp=b""):
    """`further` are each a type and a JPEG."""
    rows = 1 + len(further)
    index = b"MPF\0MM\0*" + struct.pack(">IHHHIIHHIII", 8, 2, 0xB001, 4, 1, rows, 0xB002, 7, 16 * rows, 38, 0)
    placeholder = index + bytes(16 * rows)
    content = encoded(main, "JPEG", xmp=xmp, extra=b"\xff\xe2" + struct.pack(">H", len(placeholder) + 2) + placeholder)
    origin, index = content.index(b"MPF\0") + 4, index + struct.pack(">4I", 0x030000, len(content), 0, 0)
    for kind, picture in further:
        index += struct.pack(">4I", kind, len(picture), len(content) - origin, 0)
        content += picture
    path.write_bytes(content.replace(placeholder, index))


def test_an_ultra_hdr_jpeg_stays_one_and_its_gain_map_shows_the_edit(photo, tmp_path):
    light = np.dstack([4 * (np.asarray(photo)[:100, :148] / 255) ** 2.2, np.ones((100, 148))]).astype(np.float16)
    (path := tmp_path / "a.jpg").write_bytes(imagecodecs.ultrahdr_encode(light))
    out, notes = covered(path)
    before, after = (imagecodecs.ultrahdr_decode(one.read_bytes()).astype(float) for one in (path, out))
    assert not notes and before.max() > 2 and np.array_equal(before[70:], after[70:])
    assert after[25:45, 35:85, 1].std() < 0.1 * before[25:45, 35:85, 1].std()
    assert covered(path, as_png=True)[1] == ["not kept: the gain map"]


def test_a_jpeg_keeps_its_maps_and_loses_its_preview_and_clip(photo, tmp_path):
    gain = encoded(likeness(photo), "JPEG", xmp=b"<a xmlns:hdrgm='http://ns.adobe.com/hdr-gain-map/1.0/'/>")
    depth = encoded(Image.linear_gradient("L"), "JPEG", xmp=b"<a xmlns:depthData='http://ns.apple.com/depthData'/>")
    items = [("Primary", 0), ("GainMap", len(gain)), ("Depth", len(depth)), ("MotionPhoto", 12)]
    directory = "".join(
        f'<rdf:li><Container:Item Item:Mime="a/b" Item:Semantic="{name}" Item:Length="{length}"/></rdf:li>'
        for name, length in items
    )
    xmp = f'<rdf:Description GCamera:MotionPhoto="1"><rdf:Seq>{directory}</rdf:Seq></rdf:Description>'.encode()
    multi_picture(path := tmp_path / "a.jpg", photo, (0, gain), (0, depth), xmp=xmp)
    path.write_bytes(path.read_bytes() + b"\0\0\0\x0cftypmp42")
    out, (note,) = covered(path)
    assert "motion clip" in note and out.read_bytes().endswith(depth)
    with Image.open(out) as image:
        xmp, lengths = image.info["xmp"], [entry["Size"] for entry in image.mpinfo[0xB002]]
        image.seek(1)
        assert_follows_the_edit(image, photo)
    assert sum(lengths) == out.stat().st_size and b'GainMap" Item:Length="%d"' % lengths[1] in xmp
    assert b'MotionPhoto="0"' in xmp and xmp.count(b"Container:Item") == 3

    multi_picture(path, photo, (0x010001, encoded(photo, "JPEG")), (0, gain))
    with Image.open(covered(path)[0]) as image:
        assert image.n_frames == 2
        image.seek(1)
        assert_follows_the_edit(image, photo)
    path.write_bytes(path.read_bytes()[:-300])
    out, notes = covered(path)
    assert notes == ["not kept: the gain map, which cannot be decoded"] and Image.open(out).format == "JPEG"


def test_both_views_of_a_stereo_jpeg_are_stamped(photo, tmp_path):
    views = [photo, photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT)]
    photo.save(tmp_path / "a.mpo", save_all=True, append_images=views[1:], quality=95)
    result = stamp(tmp_path / "a.mpo", text="Ada", size=0.9)
    assert result.save(tmp_path / "b.mpo") == []
    with Image.open(tmp_path / "b.mpo") as image:
        for number, (view, page) in enumerate(zip(views, result.pages, strict=True)):
            image.seek(number)
            assert distance(image, page.pixels) < 2 < 5 < distance(image, view)


def attach(container, content, urn=None):
    """Add the picture of another file as an auxiliary one, and return its number."""
    container.items[number := max(container.items) + 1] = Item(b"")
    container.graft(number, Container(content))
    item = container.items[number]
    item.hidden = True
    if urn:
        item.properties.insert(0, Property(b"auxC", bytes(4) + urn + b"\0", essential=True))
        item.links[b"auxl"] = [container.primary]
    return number


def test_a_turned_heic_keeps_its_gain_and_depth_maps_and_names_what_goes(photo, metadata, tmp_path):
    container = Container(encoded(photo, "HEIF", **metadata))
    attach(container, encoded(likeness(photo), "HEIF"), GAIN_MAP)
    attach(container, encoded(Image.linear_gradient("L"), "HEIF"), DEPTH_MAP)
    attach(container, encoded(photo, "HEIF"), b"tag:apple.com,2023:photo:aux:linearthumbnail")
    (path := tmp_path / "a.heic").write_bytes(container.tobytes())
    out, notes = covered(path)
    before, after = pillow_heif.open_heif(path), pillow_heif.open_heif(out)
    assert notes == ["not kept: the auxiliary picture linearthumbnail"] and list(after.info["aux"]) == [
        GAIN_MAP.decode()
    ]
    assert after.size == photo.size[::-1] and after.info["exif"] == before.info["exif"]
    assert np.array_equal(after.info["depth_images"][0], before.info["depth_images"][0])
    assert_follows_the_edit(after.get_aux_image(*after.info["aux"][GAIN_MAP.decode()]), photo)
    assert covered(path, as_png=True)[1][:2] == ["not kept: the gain map", "not kept: the depth map"]


def test_an_avif_keeps_its_standard_gain_map(photo, tmp_path):
    container = Container(encoded(photo, "AVIF"))
    gain = attach(container, encoded(likeness(photo), "AVIF"))
    container.items[99] = Item(b"tmap", data=b"\1 of a later version", links={b"dimg": [container.primary, gain]})
    container.items[99].properties = [Property(b"ispe", container.items[container.primary].find(b"ispe"))]
    (path := tmp_path / "a.avif").write_bytes(container.tobytes())
    out, notes = covered(path)
    written = Container(out.read_bytes())
    assert not notes and written.items[99] == container.items[99]
    assert_follows_the_edit(heif_codecs.decode(written, gain), photo)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_heic_is_turned_as_before(photo, edit, tmp_path, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    photo.convert("RGBA").save(tmp_path / "a.heic", exif=exif.tobytes(), quality=80)
    out, wanted, _ = edit(tmp_path / "a.heic")
    assert distance(read_rgb(out), wanted) < 3


@pytest.mark.parametrize(("bits", "channels"), [(10, 3), (12, 4), (10, 1)])
def test_a_deep_avif_keeps_its_bits_colours_and_metadata(photo, metadata, tmp_path, bits, channels):
    smooth = cv2.GaussianBlur(np.asarray(photo.convert({1: "L", 3: "RGB", 4: "RGBA"}[channels]), np.float32), (0, 0), 6)
    samples = (smooth * ((2**bits - 1) / 255)).astype(np.uint16)
    container = Container(bytes(imagecodecs.avif_encode(samples, 99, bitspersample=bits, primaries=9, transfer=16)))
    container.items[9] = Item(b"Exif", data=bytes(4) + metadata["exif"][6:], links={b"cdsc": [container.primary]})
    (path := tmp_path / "a.avif").write_bytes(container.tobytes())
    out, notes = covered(path)
    before, after = (imagecodecs.avif_decode(one.read_bytes()) for one in (path, out))
    assert not notes and after.dtype == np.uint16 and distance(before[70:], after[70:]) < 2 ** (bits - 8) / 3
    assert metadata["exif"][6:] in out.read_bytes() and b"nclx\0\x09\0\x10" in out.read_bytes()
    png = covered(path, as_png=True)[0].read_bytes()
    assert np.array_equal(imagecodecs.png_decode(png)[70:] >> 16 - bits, before[70:]) and b"cICP\x09\x10" in png


def test_the_jpeg_library_is_given_only_ascii_paths(photo, edit, tmp_path, monkeypatch):
    jpegio = pytest.importorskip("jpegio")
    (home := tmp_path / "Zoë 写真").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(home))
    monkeypatch.setenv("PROGRAMDATA", str(tmp_path))
    paths, read = [], jpegio.read
    monkeypatch.setattr(jpegio, "read", lambda path: paths.append(path) or read(path))
    photo.save(home / "é.jpg")
    out, _, away = edit(home / "é.jpg")
    assert np.array_equal(read_rgb(out)[away], read_rgb(home / "é.jpg")[away])
    assert [path.isascii() for path in paths] == [True]


@pytest.mark.parametrize(("mode", "options"), [("RGB", {}), ("RGB", {"keep_rgb": True}), ("L", {}), ("CMYK", {})])
def test_without_that_library_a_jpeg_is_coded_whole_and_says_so(photo, metadata, tmp_path, monkeypatch, mode, options):
    monkeypatch.setattr(jpeg_blocks, "KEEPS_BLOCKS", False)
    photo.convert(mode).save(tmp_path / "a.jpg", quality=92, **metadata, **options)
    result = stamp(tmp_path / "a.jpg", text="Ada")
    (note,) = result.save(tmp_path / "b.jpg")
    assert "pyjpegio" in note and distance(read_rgb(tmp_path / "b.jpg"), read_rgb(result.pixels)) < 2.5
    with Image.open(tmp_path / "a.jpg") as before, Image.open(tmp_path / "b.jpg") as after:
        assert (after.quantization, after.info["exif"]) == (before.quantization, before.info["exif"])
