"""Builds the set that the shipped detector and remover train on. docs/training.md says where the sources come from.

Run it again to finish an interrupted build: each folder appears only when it is whole.
"""

import argparse
import csv
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import charts
import debian
import logos
import pages
import products
from pictures import LONGEST_SIDE, save
from prose import Prose

from watermark_lab.datasets import wording
from watermark_lab.datasets.patterns import Lettering
from watermark_lab.datasets.sample import KINDS
from watermark_lab.detection.inference import Detector
from watermark_lab.files import write_text
from watermark_lab.images import find_pictures, read_rgb, upright_size
from watermark_lab.marks.fonts import all_fonts, icons

# The folders of SOURCES, and where their pictures go.
COPIED = {
    "everyday": "photos/everyday",
    "street": "photos/street",
    "garments": "photos/garments",
    "groceries": "photos/groceries",
    "packshots": "products/packshots",
    "catalogue": "products/catalogue",
    "receipts": "graphics/receipts",
}
# Pictures that carry a real mark (`marked`), or may (`doubtful`). The list is model-labelled.
SCREENING = dict(csv.reader(Path(__file__).with_name("screening.csv").read_text().splitlines()))
_DIFFICULT_SHARE = 0.08


def build(sources: Path, out: Path) -> None:
    (downloads := out / "downloads").mkdir(parents=True, exist_ok=True)

    def make(name: str, fill: Callable[[Path], None]) -> list[Path]:
        if not (folder := out / name).exists():
            print(name, flush=True)
            (unfinished := folder.with_name(f".{folder.name}")).mkdir(parents=True, exist_ok=True)
            fill(unfinished)
            for path in unfinished.iterdir():
                if f"{folder.name}/{path.name}" in SCREENING:
                    path.unlink()
            unfinished.rename(folder)
        return sorted(folder.iterdir())

    make("fonts", partial(debian.copy_fonts, downloads))
    drawn_logos, fonts = make("logos", partial(logos.draw_logos, downloads)), out / "fonts"
    figures = {
        kind: make(f"graphics/{kind}", partial(debian.copy_figures, packages, downloads))
        for kind, packages in debian.FIGURES.items()
    }
    make("graphics/documents", partial(debian.render_documents, downloads))
    prose = Prose(debian.files_of("debian-handbook", downloads, "en-US/*.html"))
    make("graphics/styled_charts", partial(charts.draw_charts, 1400, prose, fonts))
    manuals = [debian.files_of(package, downloads, "*.html") for package in debian.MANUALS.split()]
    make("graphics/manuals", partial(pages.photograph_manuals, manuals, 35))

    copied = {name: make(place, partial(_copy, [sources / name], "clean")) for name, place in COPIED.items()}
    make("marked", partial(_copy, [sources / name for name in COPIED], "marked"))
    assets = {"photos": copied["everyday"], "logos": drawn_logos, "charts": figures["charts"]}
    make("graphics/pages", partial(pages.draw_pages, 1800, prose, assets, fonts))
    objects = make("objects", partial(products.save_objects, debian.cut_outs(downloads), copied["garments"][::3]))
    lettering = Lettering(all_fonts(fonts), icons(), wording.LABELS)
    wrappers, insets = copied["groceries"] + copied["everyday"][::6], copied["garments"] + copied["groceries"]
    make("products/staged", partial(products.Studio(objects, wrappers, drawn_logos, lettering).shoot, 4000))
    make("products/insets", partial(products.lay_out_insets, 1000, insets))
    if not (difficult := out / "difficult.txt").exists():
        write_text(difficult, _difficult([path for kind in KINDS for path in find_pictures(out / kind)], out))


def _difficult(pictures: list[Path], root: Path) -> str:
    """Hard negative mining: the clean pictures that the shipped detector finds most like marked ones."""
    detector = Detector()
    scores = {path: detector.find([read_rgb(path)])[0].score for path in pictures}
    hardest = sorted(pictures, key=scores.__getitem__, reverse=True)[: int(_DIFFICULT_SHARE * len(pictures))]
    return "".join(f"{path.relative_to(root)}\n" for path in hardest)


def _copy(folders: list[Path], label: str, out: Path) -> None:
    for folder in folders:
        for path in find_pictures(folder):
            if SCREENING.get(f"{folder.name}/{path.name}", "clean") != label:
                continue
            if path.suffix == ".jpg" and max(upright_size(path)) <= LONGEST_SIDE:
                shutil.copyfile(path, out / path.name)
            else:
                save(path, out / f"{path.stem}.jpg")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help=f"holds the folders {', '.join(COPIED)}")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    build(arguments.sources.resolve(), arguments.out.resolve())
