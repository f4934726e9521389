"""PASCAL VOC2012 on disk, and its download, which any number of ranks and jobs may ask for at once."""

import shutil
import tarfile
from pathlib import Path

from filelock import FileLock

from watermark_lab.errors import InputError

FOLDER = "VOCdevkit/VOC2012"
PHOTOS = "JPEGImages"
LISTS = ("ImageSets/Main/train.txt", "ImageSets/Main/val.txt")


def listed(listing: Path) -> list[str]:
    return [f"{name}.jpg" for name in listing.read_text().split()]


def missing_photos(year: Path) -> set[str]:
    wanted = {photo for name in LISTS for photo in listed(year / name)}
    return wanted.difference(path.name for path in (year / PHOTOS).iterdir())


def ensure_downloaded(root: Path) -> None:
    """One process downloads, and the others wait for it. A whole copy is not written to, so it may be read-only."""
    if _is_whole(root / FOLDER):
        return
    try:
        with FileLock(root / ".voc2012.lock"):
            if not _is_whole(root / FOLDER):
                _download(root)
    except (OSError, RuntimeError, tarfile.TarError) as error:
        raise InputError(f"cannot download PASCAL VOC2012 to {root}: {error}") from error


def _is_whole(year: Path) -> bool:
    return all((year / name).exists() for name in (PHOTOS, *LISTS)) and not missing_photos(year)


def _download(root: Path) -> None:
    from torchvision.datasets.utils import download_and_extract_archive
    from torchvision.datasets.voc import DATASET_YEAR_DICT

    archive, staging = DATASET_YEAR_DICT["2012"], root / ".voc2012-partial"
    shutil.rmtree(staging, ignore_errors=True)
    download_and_extract_archive(archive["url"], root, staging, archive["filename"], archive["md5"])
    # Each file arrives whole. An earlier extraction may have cut one short; any other file of the user's stays.
    for path in [path for path in staging.rglob("*") if path.is_file()]:
        target = root / path.relative_to(staging)
        if not target.exists() or _is_start_of(target, path):
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    shutil.rmtree(staging)


def _is_start_of(part: Path, whole: Path) -> bool:
    return part.stat().st_size < whole.stat().st_size and whole.read_bytes().startswith(part.read_bytes())
