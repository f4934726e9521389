"""Web pages, slides, invoices, posters and logos on their own, as Chromium shows them."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import jinja2
import numpy as np
from playwright.sync_api import Page, sync_playwright
from prose import Prose

from watermark_lab.datasets import wording
from watermark_lab.datasets.styles import vivid
from watermark_lab.marks.fonts import all_fonts
from watermark_lab.sampling import pick

# Each layout is a block of pages.html, with the (width, height) that it comes in.
_SIZES = {
    "site": [(1280, 720), (1280, 720), (1280, 1000), (1280, 1500), (1280, 2200), (1280, 3000), (900, 700), (420, 860)],
    "slide": [(960, 540), (800, 600)],
    "invoice": [(700, 990), (700, 700), (600, 450)],
    "poster": [(600, 850), (700, 700), (900, 470)],
    "logo": [(500, 500), (700, 400)],
}
_LAYOUTS = ["site"] * 10 + ["slide"] * 4 + ["invoice"] * 2 + ["poster"] * 2 + ["logo"] * 2
_PLAIN_FONTS = ("LiberationSans", "LiberationSans", "LiberationSerif", "OpenSans", "Lato", "Carlito", "Roboto")
_SHOT = {"type": "jpeg", "quality": 95}


@contextmanager
def _browser_tab() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(offline=True, java_script_enabled=False, device_scale_factor=0.7)


def photograph_manuals(manuals: list[list[Path]], pages_each: int, out: Path) -> None:
    rng = np.random.default_rng(0)
    with _browser_tab() as tab:
        for number, pages in enumerate(manuals):
            for choice in rng.permutation(len(pages))[:pages_each]:
                width, height = pick(rng, _SIZES["site"][:4] + _SIZES["site"][-2:])
                tab.set_viewport_size({"width": width, "height": height})
                tab.goto(pages[choice].as_uri())
                tab.screenshot(path=out / f"manual-{number}-{choice}.jpg", **_SHOT)


def draw_pages(count: int, prose: Prose, assets: dict[str, list[Path]], fonts: Path, out: Path) -> None:
    """`assets` has the `photos`, `logos` and `charts` that pages show."""
    template = jinja2.Template(Path(__file__).with_name("pages.html").read_text(), autoescape=True)
    display_fonts = [font.path for font in all_fonts(fonts) if font.path and font.covers(wording.ALPHABETS["latin"])]
    display_fonts = [path for path in display_fonts if path.stat().st_size < 10**6]
    with _browser_tab() as tab, tempfile.TemporaryDirectory() as scratch:
        for number in range(count):
            rng = np.random.default_rng(number)
            layout, body_font = pick(rng, _LAYOUTS), pick(rng, _PLAIN_FONTS)
            width, height = pick(rng, _SIZES[layout])
            page = Path(scratch, f"{number}.html")
            html = template.render(
                layout=layout,
                fonts=[fonts / f"{body_font}-Regular.ttf", fonts / f"{body_font}-Bold.ttf", pick(rng, display_fonts)],
                one_of=lambda *options, rng=rng: pick(rng, options),
                between=lambda low, high, rng=rng: int(rng.integers(low, high + 1)),
                chance=lambda share, rng=rng: rng.random() < share,
                colour=lambda rng=rng: "#{:02x}{:02x}{:02x}".format(*(vivid(rng) * 255).astype(int)),
                asset=lambda kind, rng=rng: pick(rng, assets[kind]).as_uri(),
                title=partial(prose.title, rng),
                text=partial(prose.text, rng),
                name=partial(wording.name, rng),
            )
            page.write_text(html)
            tab.set_viewport_size({"width": width, "height": height})
            tab.goto(page.as_uri())
            tab.screenshot(path=out / f"{layout}-{number}.jpg", **_SHOT)
