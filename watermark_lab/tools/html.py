"""Pages that are one self-contained file."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from watermark_lab.files import write_text


def write_page(path: Path, template: str, **values: Any) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {"data_url": data_url, "percent": "{:.0%}".format, "levels": "{:.1f}".format}
    page = pages.get_template(template).render(**values)
    write_text(path, page.encode(errors="replace").decode())  # a path need not be valid Unicode


def data_url(pixels: np.ndarray, quality: int | None = None) -> str:
    """Lossless by default, since a lossy crop would hide faint traces."""
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "WEBP", lossless=quality is None, quality=quality or 80, method=1)
    return f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"
