"""No copy of the old picture stays in an edited file, and the metadata around it does."""

import base64
import hashlib
import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, IptcImagePlugin, PngImagePlugin

from watermark_lab.images import Picture, write_picture

IPTC = b"\x1c\x02\x74\x00\x03Ada"
EXTENSION = b"http://ns.adobe.com/xmp/extension/\0"


@pytest.fixture(scope="module")
def preview(photo):
    photo.resize((60, 40)).save(encoded := io.BytesIO(), "JPEG")
    return encoded.getvalue()


def segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def resource(number, data):
    return struct.pack(">4sHHI", b"8BIM", number, 0, len(data)) + data + b"\0" * (len(data) % 2)


def exif_with(thumbnail, tags=(0x201, 0x202), maker_note=b"lens 7"):
    exif = Image.Exif()
    exif[ExifTags.Base.Copyright] = "Ada"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.MakerNote] = maker_note
    block = bytearray(exif.tobytes()[6:])
    struct.pack_into(">I", block, 10 + 12 * len(Image.Exif.keys(exif) | {ExifTags.IFD.Exif}), len(block))
    entries = struct.pack(">H" + "HHII" * 2 + "I", 2, tags[0], 4, 1, len(block) + 30, tags[1], 4, 1, len(thumbnail), 0)
    return b"Exif\0\0" + block + entries + thumbnail


def xmp_with(attributes="", elements=""):
    description = f"<rdf:Description {attributes}><dc:rights>Ada</dc:rights>{elements}</rdf:Description>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF>{description}</rdf:RDF></x:xmpmeta>'.encode()


def edited(path, as_png=False):
    """The written file, and its notes."""
    picture = Picture(path)
    picture.paint(255 - picture.rgb())
    out = path.with_name("out" + (".png" if as_png else path.suffix))
    return out, write_picture([picture], out, as_png=as_png)


def leaks(path, secret):
    content, forms = (
        path.read_bytes(),
        (secret[-99:-60], base64.b64encode(secret)[-99:-60], secret[-99:-60].hex().encode()),
    )
    with Image.open(path) as image:
        image.load()
        content += repr(image.info).encode()  # with the compressed texts
    return any(form in content for form in forms)


@pytest.mark.parametrize("as_png", [False, True])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic", "avif"])
def test_previews_in_exif_and_xmp_go_in_every_format(photo, preview, tmp_path, suffix, as_png):
    text = base64.b64encode(preview).decode()
    thumbnails = f"<xmp:Thumbnails><rdf:Alt><rdf:li><a:image>{text}</a:image></rdf:li></rdf:Alt></xmp:Thumbnails>"
    xmp = xmp_with(f'GImage:Data="{text}" GImage:Mime="image/jpeg"', f"{thumbnails}<my:copy>\n {text}</my:copy>")
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    exif = exif_with(preview, maker_note=b"lens 7\0" + preview[1:] + b"flash 2")
    photo.save(path := tmp_path / f"a.{suffix}", exif=exif, xmp=xmp, pnginfo=chunks)
    assert leaks(path, preview)

    out, notes = edited(path, as_png)
    assert not leaks(out, preview) and not notes
    with Image.open(out) as image:
        exif = image.getexif()
        assert exif[ExifTags.Base.Copyright] == "Ada" and not exif.get_ifd(ExifTags.IFD.IFD1)
        assert exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.MakerNote] == b"lens 7" + bytes(len(preview)) + b"flash 2"
        assert image.info["xmp"].replace(b" >", b">") == xmp_with().replace(b" >", b">")


def test_uncompressed_thumbnails_go(photo, tmp_path):
    pixels = photo.resize((16, 12)).tobytes()
    photo.save(encoded := io.BytesIO(), "JPEG", exif=exif_with(pixels, tags=(0x111, 0x117)))
    jfif = segment(0xE0, b"JFIF\0\1\1\0\0\1\0\1\x10\x0c" + pixels) + segment(0xE0, b"JFXX\0\x13\x10\x0c" + pixels)
    (path := tmp_path / "a.jpg").write_bytes(b"\xff\xd8" + jfif + encoded.getvalue()[20:])
    assert not leaks(edited(path)[0], pixels)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.png"])
def test_photoshops_thumbnail_goes_and_its_copyright_stays(photo, preview, tmp_path, name):
    iptc = IPTC + b"\x1c\x02\xca" + struct.pack(">H", len(preview)) + preview
    resources = resource(0x40C, bytes(28) + preview) + resource(0x404, iptc) + resource(0x422, exif_with(preview)[6:])
    if name == "a.jpg":  # split in the middle of the thumbnail
        halves = (segment(0xED, b"Photoshop 3.0\0" + half) for half in (resources[:500], resources[500:]))
        photo.save(tmp_path / name, extra=b"".join(halves))
    elif name == "a.tif":
        xmp = xmp_with(f'xmpGImg:image="{base64.b64encode(preview).decode()}"')
        tags = [(tag, "B", len(data), data) for tag, data in [(34377, resources), (33723, iptc), (700, xmp)]]
        tifffile.imwrite(tmp_path / name, np.asarray(photo), extratags=tags)
    else:
        chunks = PngImagePlugin.PngInfo()
        chunks.add_text("Raw profile type 8bim", f"\n8bim\n{len(resources):8}\n{resources.hex()}\n", zip=True)
        photo.save(tmp_path / name, pnginfo=chunks)
    assert leaks(tmp_path / name, preview)
    out, _ = edited(tmp_path / name)
    assert not leaks(out, preview)
    with Image.open(out) as image:
        if name == "a.png":
            assert resource(0x404, IPTC).hex() in image.info["Raw profile type 8bim"]
        else:
            assert IptcImagePlugin.getiptcinfo(image) == {(2, 116): b"Ada"}


@pytest.mark.parametrize("as_png", [False, True])
def test_a_portraits_original_goes_from_extended_xmp_and_its_depth_map_stays(photo, preview, tmp_path, as_png):
    photo.resize((900, 700)).save(original := io.BytesIO(), "JPEG", quality=98)
    depth = f'GDepth:Data="{base64.b64encode(preview).decode()}"'
    extended = xmp_with(f'GImage:Data="{base64.b64encode(original.getvalue()).decode()}" {depth}')
    digest = hashlib.md5(extended).hexdigest().upper()
    parts = [
        segment(0xE1, EXTENSION + struct.pack(">32sII", digest.encode(), len(extended), at) + extended[at : at + 60000])
        for at in range(0, len(extended), 60000)
    ]
    assert len(parts) > 2
    photo.save(tmp_path / "a.jpg", xmp=xmp_with(f'xmpNote:HasExtendedXMP="{digest}"'), extra=b"".join(parts[::-1]))
    out, _ = edited(tmp_path / "a.jpg", as_png)
    assert b"GImage" not in out.read_bytes() and depth.encode() in out.read_bytes()
    if not as_png:
        with Image.open(out) as image:
            (part,) = [data.removeprefix(EXTENSION) for _, data in image.applist if data.startswith(EXTENSION)]
            assert part[:32].decode() == hashlib.md5(part[40:]).hexdigest().upper() and part[:32] in image.info["xmp"]


def test_unknown_blocks_stay_unless_they_hold_a_picture(photo, preview, tmp_path):
    blocks = segment(0xE4, b"maker" + preview[:900]) + segment(0xE4, preview[900:]) + segment(0xE6, b"gyroscope")
    photo.save(tmp_path / "a.jpg", extra=blocks + segment(0xEB, b"JP jumb c2pa"))
    chunks = PngImagePlugin.PngInfo()
    for kind, data in [(b"prVW", zlib.compress(preview)), (b"thMb", preview), (b"gyRo", b"gyroscope")]:
        chunks.add(kind, data)
    photo.save(tmp_path / "a.png", pnginfo=chunks)
    for name, named in [("a.jpg", ["holds a picture", "Content Credentials"]), ("a.png", ["prVW", "thMb"])]:
        out, notes = edited(tmp_path / name)
        assert not leaks(out, preview) and b"gyroscope" in out.read_bytes() and b"prVW" not in out.read_bytes()
        assert all(thing in note for thing, note in zip(named, notes, strict=True))


def test_the_thumbnails_of_a_heic_and_a_tiff_go(photo, tmp_path):
    photo.save(tmp_path / "a.heic", thumbnails=[64])
    assert b"thmb" in (tmp_path / "a.heic").read_bytes()
    out, notes = edited(tmp_path / "a.heic")
    assert b"thmb" not in out.read_bytes() and out.read_bytes().count(b"hvc1") == 1 and not notes
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(np.asarray(photo)[::4, ::4], subfiletype=1)
        file.write(np.asarray(photo), subifds=1)
        file.write(np.asarray(photo)[::2, ::2], subfiletype=1)
    with tifffile.TiffFile(edited(tmp_path / "a.tif")[0]) as file:
        assert [(page.shape[1::-1], page.subifds) for page in file.pages] == [(photo.size, None)]


@pytest.mark.parametrize("as_png", [False, True])
def test_xmp_under_an_odd_label_is_cleaned_and_kept(photo, preview, tmp_path, as_png):
    xmp = xmp_with(f'GImage:Data="{base64.b64encode(preview).decode()}"')
    photo.save(tmp_path / "a.jpg", extra=segment(0xE1, b"XMP\0://ns.adobe.com/xap/1.0/\0" + xmp))
    out, notes = edited(tmp_path / "a.jpg", as_png)
    assert not leaks(out, preview) and b"<dc:rights>Ada" in out.read_bytes() and not notes
