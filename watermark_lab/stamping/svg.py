"""Drawing an SVG logo with resvg."""

from __future__ import annotations

import base64
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.stamping.svg_checks import standalone_svg

DRAWING_LIMIT_SECONDS = 60

# resvg follows references by recursion, so a long chain or a circle of them overflows the stack. In a process of its
# own that is only an error, and its warnings can be read too.
_RENDERER = """
import base64, json, sys, resvg_py
try:
    print(base64.b64encode(resvg_py.svg_to_bytes(**json.load(sys.stdin))).decode())
except ValueError as error:
    sys.exit(str(error))
"""
_MISSING_CHARACTER = re.compile(r"No fonts with a .*?/U\+(\w+) character")


class SvgLogo:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with path.open("rb") as file:
                self._xml = standalone_svg(file)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def draw(self, side: int) -> Image.Image:
        options = {"svg_string": self._xml, "width": side, "height": side, "dpi": 96, "log_information": True}
        options["resources_dir"] = os.devnull  # so that no id can pass for the name of a file
        request = json.dumps(options | self._font_options()).encode()
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-c", _RENDERER],
                input=request,
                capture_output=True,
                timeout=DRAWING_LIMIT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            cause = f"drawing it takes longer than the limit of {DRAWING_LIMIT_SECONDS} seconds"
            raise InputError(f"{self._path}: {cause}; export the logo as a PNG") from error
        if done.returncode:
            refusal = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            crash = "it crashes the renderer, as do references that are nested too deeply or lead in a circle"
            raise InputError(f"{self._path}: not a usable SVG: {refusal if done.returncode == 1 else crash}")
        warnings, _, png = done.stdout.decode(errors="replace").rstrip().rpartition("\n")
        if missing := _MISSING_CHARACTER.search(warnings):
            character = f"{chr(int(missing[1], 16))!r} (U+{missing[1]:0>4})"
            raise InputError(f"{self._path}: {character} cannot be drawn; convert the logo's text to outlines")
        return Image.open(io.BytesIO(base64.b64decode(png))).convert("RGBA")

    def _font_options(self) -> dict[str, Any]:
        if not re.search(r"<(\w+:)?text\b|data:image/svg", self._xml):
            return {"skip_system_fonts": True}
        from watermark_lab.stamping.fonts import fallback_fonts  # most logos have no text, and can spare Matplotlib

        # Text in a font that is not installed would be left out without these.
        return {
            "font_files": [str(path) for path in fallback_fonts()],
            "font_family": "DejaVu Sans",
            "sans_serif_family": "DejaVu Sans",
            "serif_family": "DejaVu Serif",
            "monospace_family": "DejaVu Sans Mono",
        }
