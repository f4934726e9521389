"""Fonts, figures, manuals and cut-outs from Debian 12's packages, which are unpacked but not installed."""

import gzip
import hashlib
import io
import shutil
import subprocess
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from pictures import save
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.marks.fonts import FONT_SUFFIXES

FONTS = """adf-accanthis adf-gillius adf-romande adf-universalis arphic-ukai averia-gwf bebas-neue beteckna breip cabin
    cabinsketch cantarell clear-sans comfortaa comic-neue crosextra-caladea crosextra-carlito dancingscript
    dkg-handwriting dustin ebgaramond ecolier-court engadget femkeklaver goudybookletter humor-sans inter isabella
    joscelyn junicode jura karla kaushanscript kristi lato league-mono league-spartan leckerli-one liberation
    linuxlibertine lobster lobstertwo nanum noto-cjk noto-core oldstandard open-sans oxygen play prociono quicksand
    roboto-slab roboto-unhinted rufscript sil-andika sjfonts staypuft texgyre tlwg-purisa-ttf tomsontalks tuffy
    urw-base35 vollkorn yanone-kaffeesatz"""
FIGURES = {
    "charts": "python-sklearn-doc python-scipy-doc python-pandas-doc python-statsmodels-doc python-astropy-doc",
    "dialogs": "gimp-help-en gnumeric-doc debian-handbook qtbase5-doc-html",
    "maps": "grass-doc marble-data",
    "drawings": "openclipart-png",
}
MANUALS = """apache2-doc debian-handbook gimp-help-en grass-doc libjs-bootstrap5-doc mkdocs-doc python-astropy-doc
    python-djangorestframework-doc python-sklearn-doc qtbase5-doc-html sqlite3-doc"""
_MOST_FIGURES = 1500  # of one package
_PAGES_PER_PDF = 6


def unpacked(package: str, downloads: Path) -> Path:
    if not (folder := downloads / package).exists():
        subprocess.run(["apt-get", "download", "-qq", package], cwd=downloads, check=True)
        (archive,) = downloads.glob(f"{package}_*.deb")
        subprocess.run(["dpkg-deb", "--extract", archive, folder.with_suffix(".partial")], check=True)
        folder.with_suffix(".partial").rename(folder)
    return folder


def files_of(package: str, downloads: Path, pattern: str) -> list[Path]:
    """Links are left out: they repeat a file, or lead out of the package."""
    return sorted(path for path in unpacked(package, downloads).rglob(pattern) if path.is_file() > path.is_symlink())


def copy_fonts(downloads: Path, out: Path) -> None:
    for name in FONTS.split():
        for path in files_of(f"fonts-{name}", downloads, "*"):
            if path.suffix.lower() in FONT_SUFFIXES:
                shutil.copy(path, out)


def copy_figures(packages: str, downloads: Path, out: Path) -> None:
    """Named by content, so that a figure which comes twice cannot be in two splits."""
    for package in packages.split():
        named = {
            hashlib.sha1(path.read_bytes()).hexdigest()[:12]: path for path in files_of(package, downloads, "*.png")
        }
        usable = [name for name in sorted(named) if _has_usable_size(named[name])]
        for name in usable[:_MOST_FIGURES]:
            with suppress(InputError):  # A few are animations.
                save(named[name], out / f"{name}.jpg")


def _has_usable_size(path: Path) -> bool:
    """From the PNG's header, since some drawings are too large to open."""
    with path.open("rb") as file:
        shorter, longer = sorted(np.frombuffer(file.read(24)[16:], ">u4").tolist())
    return shorter >= 100 and 200 <= longer <= min(3000, 4 * shorter)


def render_documents(downloads: Path, out: Path) -> None:
    """The first pages of LaTeX's manuals and example slides."""
    for number, path in enumerate(files_of("texlive-latex-recommended-doc", downloads, "*.pdf*")):
        document = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        options = ["-jpeg", "-jpegopt", "quality=92", "-scale-to", "640", "-l", str(_PAGES_PER_PDF)]
        subprocess.run(["pdftoppm", "-q", *options, "-", out / str(number)], input=document, check=True)


def cut_outs(downloads: Path) -> Iterator[Image.Image]:
    """Photographed and rendered objects on a transparent background."""
    for path in files_of("tuxpaint-stamps-default", downloads, "*.png"):
        if not {"symbols", "cartoon", "town"} & set(path.parts):
            yield Image.open(path)
    for path in files_of("sweethome3d-furniture", downloads, "*.sh3f"):
        with zipfile.ZipFile(path) as library:
            yield from (Image.open(io.BytesIO(library.read(n))) for n in library.namelist() if n.endswith(".png"))
