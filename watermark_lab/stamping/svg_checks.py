"""Reading an SVG that stands alone: it links to no other file, and nothing in it would be left out."""

from __future__ import annotations

import base64
import gzip
import io
import re
import zlib
from typing import NoReturn
from urllib.parse import unquote, unquote_to_bytes

from lxml import etree
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.images.opening import PIXEL_LIMIT, TOO_LARGE

NESTING_LIMIT = 100
SIZE_LIMIT_MB = 50

_SVG = "http://www.w3.org/2000/svg"
_HREF_IS_NOT_DRAWN = ("a", "color-profile", "script")
_STYLED_BY_URL = ("style", "fill", "stroke", "filter", "mask", "clip-path", "marker-start", "marker-mid", "marker-end")
_CSS_NOT_DRAWN = re.compile(r"/\*.*?(?:\*/|$)|@namespace[^;]*", re.DOTALL)
_CSS_LINK = re.compile(r"""(?:url\(\s*["']?|@import\s*["'])([^"')]*)""", re.IGNORECASE)
_PICTURE_TYPES = {"PNG": "png", "JPEG": "jpeg", "MPO": "jpeg", "GIF": "gif", "WEBP": "webp"}
_TOO_DEEP = f"its elements are nested deeper than the limit of {NESTING_LIMIT}"
_GZIP_MAGIC = b"\x1f\x8b"


def standalone_svg(file: io.BufferedIOBase, depth: int = 0) -> str:
    """The SVG or SVGZ as plain XML, so that the renderer sees exactly what was checked. Raises InputError."""
    root = _parsed(file, depth)
    for sheet in root.xpath("/processing-instruction('xml-stylesheet')"):
        _refuse_link(sheet.get("href", ""))
    ids = set(root.xpath("//@id"))
    for element in root.iter(f"{{{_SVG}}}*", "{}*"):
        tag = etree.QName(element).localname
        styles = [element.get(name, "") for name in _STYLED_BY_URL] + list(element.itertext() if tag == "style" else ())
        for target in _CSS_LINK.findall(_CSS_NOT_DRAWN.sub("", "\n".join(styles))):
            if not target.lstrip().startswith(("#", "data:")):
                _refuse_link(target)
        for name in [name for name in element.attrib if name.rpartition("}")[2] == "href"]:
            if not (target := element.get(name, "").strip()) or tag in _HREF_IS_NOT_DRAWN:
                continue
            # The renderer tries any other target of these two as a file name.
            if tag == "image" or (tag == "feImage" and not (target.startswith("#") and target[1:] in ids)):
                element.set(name, _embedded_picture(target, depth + 1 + sum(1 for _ in element.iterancestors())))
            elif not target.startswith("#"):
                _refuse_link(target)
    xml: str = etree.tostring(root, encoding="unicode")
    return xml


def _parsed(file: io.BufferedIOBase, depth: int) -> etree._Element:
    is_packed = file.read(2) == _GZIP_MAGIC
    file.seek(0)
    try:
        xml = (gzip.GzipFile(fileobj=file) if is_packed else file).read(SIZE_LIMIT_MB * 10**6 + 1)
        if len(xml) > SIZE_LIMIT_MB * 10**6:
            raise InputError(f"it is larger than the limit of {SIZE_LIMIT_MB} MB")
        # Illustrator defines entities within the file; one that names another file stays undefined.
        root = etree.fromstring(xml, etree.XMLParser(resolve_entities="internal", huge_tree=True))
    except (etree.XMLSyntaxError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        cause = str(getattr(error, "msg", error))
        raise InputError(_TOO_DEEP if "Excessive depth" in cause else f"not a usable SVG: {cause}") from error
    if root.xpath("/*" * (NESTING_LIMIT - depth + 1)):
        raise InputError(_TOO_DEEP)
    return root


def _refuse_link(target: str) -> NoReturn:
    raise InputError(f"it links to {unquote(target)[:200]!r}; embed that in the SVG, or export the logo as a PNG")


def _embedded_picture(url: str, depth: int) -> str:
    """The data URL again, under its true type. The renderer would skip a mislabelled or damaged picture."""
    if not url.startswith("data:"):
        _refuse_link(url)
    header, _, payload = url.partition(",")
    try:
        data = base64.b64decode(unquote_to_bytes(payload) + b"==") if "base64" in header else unquote_to_bytes(payload)
        if "svg" in header:
            kind, data = "svg+xml", standalone_svg(io.BytesIO(data), depth).encode()
        else:
            with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as picture:
                if picture.width * picture.height > PIXEL_LIMIT:
                    raise InputError(f"a picture embedded in it is {TOO_LARGE}")
                picture.load()
                kind = _PICTURE_TYPES[str(picture.format)]
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError("a picture embedded in it is not a readable PNG, JPEG, GIF, WebP or SVG") from error
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
