import base64
import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from watermark_lab import InputError, stamp
from watermark_lab.stamping import svg, svg_checks

RED, LIME = (255, 0, 0), (0, 255, 0)
SQUARE = '<rect width="30" height="30" fill="red"/>'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (8, 8), LIME).save("private.png")


def document(body, prolog=""):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'{prolog}<svg {spaces} viewBox="0 0 90 30">{body}</svg>'.encode()


def image(target, attribute="href"):
    return f'<image x="40" width="30" height="30" {attribute}="{target}"/>'


def data_url(data, kind):
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def nested(levels):
    return "<g>" * levels + SQUARE + "</g>" * levels


def stamped(data, name="logo.svg"):
    Path(name).write_bytes(data)
    return stamp(np.zeros((200, 300, 3), np.uint8), logo=name, opacity=1).pixels


def count(pixels, colour):
    return (pixels == colour).all(axis=2).sum()


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (image("private.png"), "private.png"),
        (image("private.png", "xlink:href"), "private.png"),
        (image("private.png", "xml:href"), "private.png"),
        (image("FOLDER/private.png"), "private.png"),
        (image("file://FOLDER/private.png"), "private.png"),
        (image("not%20there.png"), "not there.png"),
        (image("#private.png"), "private.png"),
        ('<filter id="f"><feImage href="private.png"/></filter>', "private.png"),
        ('<use href="parts.svg#star"/>', "parts.svg#star"),
        ('<rect width="9" height="9" fill="url(paints.svg#gold)"/>', "paints.svg#gold"),
        ("""<rect width="9" height="9" style="mask: URL( 'masks.svg#m')"/>""", "masks.svg#m"),
        ('<style>@import "brand.css";</style>', "brand.css"),
        ("<style><![CDATA[@font-face { src: url(brand.woff) }]]></style>", "brand.woff"),
        (image(data_url(document(image("private.png")), "image/svg+xml")), "private.png"),
    ],
)
def test_a_link_is_refused_by_name(body, name):
    with pytest.raises(InputError, match=f"logo.svg: it links to '.*{name}'"):
        stamped(document(SQUARE + body.replace("FOLDER", Path.cwd().as_posix())))


def test_links_outside_the_drawing_or_inside_an_svgz_are_refused():
    with pytest.raises(InputError, match=r"links to 'brand\.css'"):
        stamped(document(SQUARE, '<?xml-stylesheet href="brand.css"?>'))
    with pytest.raises(InputError, match=r"links to 'private\.png'"):
        stamped(gzip.compress(document(image("private.png"))), "logo.svgz")
    Path("part.xml").write_text(SQUARE)
    with pytest.raises(InputError, match="'part'"):
        stamped(document("&part;", '<!DOCTYPE svg [<!ENTITY part SYSTEM "part.xml">]>'))


@pytest.mark.parametrize("kind", ["image/png", "image/jpeg", "application/octet-stream"])
def test_an_embedded_picture_is_drawn_whatever_its_label(kind):
    assert count(stamped(document(SQUARE + image(data_url(Path("private.png").read_bytes(), kind)))), LIME) > 2000


def test_an_embedded_picture_that_would_be_left_out_is_an_error():
    Image.open("private.png").save(bitmap := io.BytesIO(), "BMP")
    for data in (bitmap.getvalue(), Path("private.png").read_bytes()[:45]):
        with pytest.raises(InputError, match="embedded in it is not a readable"):
            stamped(document(SQUARE + image(data_url(data, "image/png"))))


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(document(SQUARE)),
        document(SQUARE).decode().encode("utf-16"),
        document(f"<title>Caf\xe9</title>{SQUARE}", '<?xml version="1.0" encoding="latin1"?>').replace(b"\xc3", b""),
        document(SQUARE.replace("red", "&ink;"), '<!DOCTYPE svg PUBLIC "-//W3C" "svg11.dtd" [<!ENTITY ink "red">]>'),
        document(f'<a href="home.html">{SQUARE}</a><style>/* url(old.css) */</style>'),
        document(f'<defs><g id="s">{SQUARE}</g></defs><use xlink:href="#s"/>'),
        document(nested(98)),
    ],
    ids=["packed", "utf-16", "latin-1", "entities", "hyperlink", "use", "at the limit"],
)
def test_an_svg_as_editors_save_it_gives_the_same_mark(data):
    Path("svg11.dtd").write_text("An error, if it were ever read.")
    plain = stamped(document(SQUARE))
    assert count(plain, RED) > 14_000 and np.array_equal(stamped(data), plain)


@pytest.mark.parametrize(
    "body",
    [nested(99), nested(500), nested(100_000), image(data_url(document(nested(97)), "image/svg+xml"))],
    ids=["99", "500", "100000", "embedded"],
)
def test_nesting_past_the_limit_is_refused(body):
    with pytest.raises(InputError, match="nested deeper than the limit of 100"):
        stamped(document(body))


@pytest.mark.parametrize(("masks", "last"), [(3, 0), (20_000, 20_000)], ids=["circle", "chain"])
def test_references_without_end_do_not_crash_the_caller(masks, last):
    targets = [*range(1, masks), last]
    chain = (f'<mask id="m{n}"><rect width="9" height="9" mask="url(#m{to})"/></mask>' for n, to in enumerate(targets))
    with pytest.raises(InputError, match="nested too deeply or lead in a circle"):
        stamped(document(f'{"".join(chain)}<g mask="url(#m0)">{SQUARE}</g>'))


def test_size_and_drawing_time_are_limited(monkeypatch):
    monkeypatch.setattr(svg_checks, "SIZE_LIMIT_MB", 1)
    with pytest.raises(InputError, match="limit of 1 MB"):
        stamped(gzip.compress(document(SQUARE + " " * 10**6)), "logo.svgz")
    monkeypatch.setattr(svg, "DRAWING_LIMIT_SECONDS", 0.001)
    with pytest.raises(InputError, match="takes longer than the limit"):
        stamped(document(SQUARE))


@pytest.mark.parametrize("data", [b"", b"<svg", b"<html/>", b"\x1f\x8bcut"])
def test_a_damaged_svg_is_an_error(data):
    with pytest.raises(InputError, match=r"logo\.svg: not a usable SVG"):
        stamped(data)


def test_text_is_drawn_without_its_font_or_else_named():
    line = '<text x="32" y="24" font-size="24" font-family="Unheard Of" fill="lime">{}</text>'
    for text in ("Ada", "사진"):
        assert count(stamped(document(SQUARE + line.format(text))), LIME) > 100
    with pytest.raises(InputError, match=r"U\+10FFFD\) cannot be drawn"):
        stamped(document(SQUARE + line.format("Ada \U0010fffd")))
