"""The public datasets that come already marked: LVW, CLWD and LOGO."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2

from watermark_lab.boxes import box_around
from watermark_lab.datasets.backgrounds import existing_folder, expect_layout
from watermark_lab.datasets.pairs import where_they_differ
from watermark_lab.datasets.sample import VISIBLE, Sample, sample_rng
from watermark_lab.datasets.splitting import split_by_name
from watermark_lab.errors import InputError
from watermark_lab.images import read_rgb
from watermark_lab.sampling import Split, pick

LVW_FOLDERS = ("image", "background", "mask", "alpha")


@dataclass(frozen=True)
class Layout:
    train: str
    test: str
    marked: str
    # From a split's folder and a marked picture's stem, the paths of its clean photo, mask and alpha.
    companions: Callable[[Path, str], tuple[Path, Path, Path]]
    # Some copies of LOGO lack their masks, and its clean photos have another size.
    loose: bool = False


LAYOUTS = {
    "lvw": Layout(
        "train",
        "test",
        "image",
        lambda at, stem: (at / f"background/{stem}.png", at / f"mask/{stem}.png", at / f"alpha/{stem}.png"),
    ),
    "clwd": Layout(
        "train",
        "test",
        "Watermarked_image",
        lambda at, stem: (at / f"Watermark_free_image/{stem}.jpg", at / f"Mask/{stem}.png", at / f"Alpha/{stem}.png"),
    ),
    "logo": Layout(
        "train_images",
        "val_images",
        "image",
        lambda at, stem: (at.parent / f"natural/{stem.split('-')[0]}.jpg", at / f"mask/{stem}.png", at / "none"),
        loose=True,
    ),
}


class StoredSource:
    """These sets have no validation split, so it is taken out of the training split."""

    def __init__(self, layout: str, root: str | None, sizes: dict[str, int | None]) -> None:
        self._layout_name, self.root = layout, existing_folder(root)
        train, test = (self._marked_pictures(part) for part in (self.layout.train, self.layout.test))
        parts = split_by_name(train, lambda path: Path(path).name)
        if not parts["val"]:
            raise InputError(f"{self.root / self.layout.train} needs at least 3 pictures, as some validate")
        val = parts["val"][: sizes["val"]]
        self.paths = {"train": sorted(set(train) - set(val)), "val": val, "test": test[: sizes["test"]]}

    @property
    def layout(self) -> Layout:
        """Not an attribute: spawned loader workers get a pickled copy, and a layout's lambda has none."""
        return LAYOUTS[self._layout_name]

    def size(self, split: Split) -> int:
        return len(self.paths[split])

    def sample(self, split: Split, index: int, seed: int, marks: int = 1) -> Sample:
        paths = self.paths[split]
        path = Path(pick(sample_rng(seed, split, index), paths) if split == "train" else paths[index])
        clean_path, mask_path, alpha_path = self.layout.companions(path.parents[1], path.stem)
        marked, clean = read_rgb(path), read_rgb(clean_path)
        if self.layout.loose:
            clean = cv2.resize(clean, marked.shape[1::-1], interpolation=cv2.INTER_AREA)
        if not marks:
            return Sample.unmarked(clean)
        guess_mask = self.layout.loose and not mask_path.exists()
        mask = where_they_differ(marked, clean) if guess_mask else read_rgb(mask_path)[..., 0].copy()
        alpha = read_rgb(alpha_path)[..., 0].copy() if alpha_path.exists() else None
        if any(part is not None and part.shape[:2] != marked.shape[:2] for part in (clean, mask, alpha)):
            raise InputError(f"{path}: its clean photo, mask or alpha has another size")
        return Sample(marked, clean, mask, alpha, box_around(mask > VISIBLE), name=path.stem)

    def _marked_pictures(self, part: str) -> list[str]:
        folder = self.root / part / self.layout.marked
        clean, mask, _ = self.layout.companions(self.root / part, "any")
        expect_layout(self.root, [folder, clean.parent] + [mask.parent] * (not self.layout.loose))
        paths = sorted(str(path) for path in folder.glob("[!.]*") if path.suffix.lower() in (".png", ".jpg"))
        if not paths:
            raise InputError(f"{folder}: expected .png or .jpg pictures; found none")
        return paths
