"""Coloured logos, drawn from Iconify's icon sets."""

import json
import subprocess
import tarfile
from pathlib import Path

from resvg_py import svg_to_bytes

SETS = ("twemoji", "streamline-emojis", "fluent-emoji-flat", "icon-park")
SIDE = 256
SKIN_TONES = ("skin-tone", "-light", "-dark", "-medium")


def draw_logos(downloads: Path, out: Path) -> None:
    subprocess.run(["npm", "pack", "--silent", *(f"@iconify-json/{name}" for name in SETS)], cwd=downloads, check=True)
    for archive in downloads.glob("iconify-json-*.tgz"):
        _draw_set(archive, out)


def _draw_set(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as package:
        icons, about = (json.load(package.extractfile(f"package/{name}.json")) for name in ("icons", "metadata"))
    # Companies' marks are not trained on, and flags and skin tones would only repeat a few shapes.
    unwanted = {name for kind in ("Brand", "Flags") for name in about.get("categories", {}).get(kind, [])}
    for number, (name, icon) in enumerate(icons["icons"].items()):
        if name in unwanted or icon.get("hidden") or any(tone in name for tone in SKIN_TONES):
            continue
        width, height = (icon.get(side, icons.get(side, 16)) for side in ("width", "height"))
        outline = f'stroke="#000" stroke-width="{width / (25 + number % 30)}" stroke-linejoin="round"'
        drawing = (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-1 -1 {width + 2} {height + 2}" '
            f"{outline if number % 2 and 'stroke=' not in icon['body'] else ''}>{icon['body']}</svg>"
        )
        pixels = svg_to_bytes(svg_string=drawing, width=SIDE, skip_system_fonts=True)
        (folder / f"{icons['prefix']}-{name}.png").write_bytes(bytes(pixels))
