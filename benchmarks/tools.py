"""Measure the picture tools, each beside its baseline in the same run.

    python benchmarks/tools.py speed PHOTOS       detect and remove against published models; start-up
    python benchmarks/tools.py memory [NAME]      peak memory at the pixel limit
    python benchmarks/tools.py same-mark PHOTOS   the error that remove --same-mark leaves
    python benchmarks/tools.py logo PHOTOS        the error that remove --logo leaves, and its time
    python benchmarks/tools.py hardening PHOTOS   what each variation of stamp --harden achieves
    python benchmarks/tools.py audit PHOTOS       time against the number of photos

PHOTOS is a folder of clean photos. Times are CPU seconds, which other work on the machine disturbs least.
"""

import io
import itertools
import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import baselines
import click
import numpy as np
from measuring import COMMAND, call, cpu_time, scratch, show, usage
from PIL import Image, ImageDraw, ImageOps

import watermark_lab
from watermark_lab.images import PIXEL_LIMIT, find_pictures, read_rgb, upright_size
from watermark_lab.stamping.hardening import DEFAULT_HARDENING, Hardening, hardened
from watermark_lab.stamping.style import Style

TEXT = "© Ada Lovel Studio"

photos_argument = click.argument("photos", type=click.Path(exists=True, path_type=Path))


@click.group(help=__doc__)
def benchmark() -> None:
    pass


@benchmark.command()
@photos_argument
def speed(photos: Path) -> None:
    def compared(name: str, words: list[object], baseline: Callable[[Path], object]) -> tuple[object, ...]:
        files = sorted(Path(str(words[1])).iterdir())
        call(words[0], files[0], *words[2:])
        baseline(files[0])  # both are warm now
        ours, theirs = cpu_time(call, *words) / len(files), np.mean([cpu_time(baseline, path) for path in files[:3]])
        return name, 1 / ours, 1 / theirs, theirs / ours

    with scratch() as folder:
        (full := folder / "full").mkdir()
        (small := folder / "small").mkdir()
        boxes, out, theirs = {}, folder / "out", folder / "baseline.jpg"
        for number, clean in enumerate(sample(photos, 60)):
            marked = watermark_lab.stamp(clean, text=TEXT, place="random").pixels
            boxes[one := full / f"{number}.jpg"] = np.array(Image.fromarray(marked - clean).getbbox())
            Image.fromarray(marked).save(one, quality=90)
            square = ImageOps.fit(Image.fromarray(clean), (256, 256))
            marked = watermark_lab.stamp(square, text=TEXT, place="random", size=0.6).pixels
            Image.fromarray(marked).save(small / f"small-{number}.jpg", quality=90)

        writing = ["--out", out, "--overwrite"]
        rows = [
            compared("detect; RetinaNet-R50", ["detect", full], baselines.detect),
            compared(
                "remove; RetinaNet-R50 and U-Net",
                ["remove", full, *writing],
                lambda path: baselines.remove(path, boxes[path], theirs),
            ),
            compared(
                "remove at 256 px; SLBR", ["remove", small, *writing], partial(baselines.remove_blind, out=theirs)
            ),
        ]
        show(rows, "files a second", "ours", "baseline", "ratio")
        restored = sum(path.read_bytes() != (out / path.name).read_bytes() for path in [*boxes, *small.iterdir()])
        print(f"{restored} of {2 * len(boxes)} files were restored; a missed one is only copied, which is faster.\n")

        starts = {
            "import torch": [sys.executable, "-c", "import torch"],
            "--help": [*COMMAND, "--help"],
            "detect one photo": [*COMMAND, "detect", one],
            "remove one photo": [*COMMAND, "remove", one, "--out", out, "--overwrite"],
        }
        show(
            [(name, min(usage(*words).seconds for _ in range(3))) for name, words in starts.items()],
            "start-up",
            "seconds",
        )


@benchmark.command()
@click.argument("name", type=click.Choice(["rgb.jpg", "cmyk.jpg", "rgba16.png"]), default="rgb.jpg")
def memory(name: str) -> None:
    with scratch() as folder:
        huge = folder / name
        write_huge(huge)
        calls = {
            "stamp --tile --harden": ["stamp", huge, "--text", TEXT, "--tile", "--harden"],
            "remove": ["remove", folder / "0" / name],
        }
        rows = [
            (label, *usage(*COMMAND, *words, "--out", folder / str(number))[:2])
            for number, (label, words) in enumerate(calls.items())
        ]
        show(rows, f"{PIXEL_LIMIT // 10**6} MP {name}", "seconds", "peak GB")


def write_huge(path: Path) -> None:
    import cv2
    from skimage import data

    size = 12_000, PIXEL_LIMIT // 12_000
    if path.suffix == ".png":
        cv2.imwrite(str(path), cv2.resize(cv2.cvtColor(data.coffee(), cv2.COLOR_RGB2BGRA) * np.uint16(257), size))
    else:
        Image.fromarray(data.coffee()).convert(path.stem.upper()).resize(size).save(path, quality=92, subsampling=0)


def compressed(pixels: np.ndarray, quality: int | None) -> np.ndarray:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG" if quality else "BMP", quality=quality)
    return read_rgb(Image.open(encoded))


@benchmark.command()
@photos_argument
def logo(photos: Path) -> None:
    """Coloured logos, resized and pasted by Pillow, as another program would."""
    rng, rows, pictures = random.Random(0), defaultdict(list), sample(photos, 11)

    def pasted(photo: np.ndarray, mark: Image.Image) -> np.ndarray:
        marked = Image.fromarray(photo)
        marked.paste(mark, [rng.randint(0, max(0, room)) for room in np.subtract(marked.size, mark.size)], mark)
        return np.array(marked)

    for clean, original in itertools.pairwise(pictures):
        mark, colours = Image.new("RGBA", (720, 220)), [tuple(rng.choices(range(256), k=3)) for _ in range(3)]
        pen = ImageDraw.Draw(mark)
        pen.ellipse((0, 0, 219, 219), colours[0])
        pen.regular_polygon((110, 110, 75), rng.randint(3, 6), fill=colours[1])
        pen.text((240, 30), "Tulvane", colours[2], font_size=130, stroke_width=3)
        width, opacity = rng.randint(120, 260), rng.uniform(0.25, 0.7)
        small = mark.resize((width, width * 220 // 720), Image.Resampling.LANCZOS)
        small.putalpha(Image.fromarray((np.array(small)[..., 3] * opacity).round().astype(np.uint8)))
        turned = small.rotate(rng.uniform(-45, 45), Image.Resampling.BICUBIC, expand=True)
        for name, laid in {"logo": small, "turned": turned, "pair": small}.items():
            marked, export = pasted(clean, laid), pasted(original, laid)
            under = np.abs(marked.astype(int) - clean).max(axis=2) > 2
            for quality in (None, 85):
                evidence = {"pair": (original, compressed(export, quality))} if name == "pair" else {"logo": mark}
                given, start = compressed(marked, quality), time.process_time()
                result = watermark_lab.remove(given, **evidence)
                errors = [
                    np.sqrt(np.square(x[under] - clean[under].astype(int)).mean()) for x in (given, result.pixels)
                ]
                rows[f"{name}, {quality or 'PNG'}"].append([*errors, time.process_time() - start, not result.changed])
    table = [(name, *np.median(row, axis=0)[:3], int(np.sum(row, axis=0)[3])) for name, row in rows.items()]
    show(table, "case, quality", "marked", "restored", "seconds", "missed")


@benchmark.command()
@photos_argument
def same_mark(photos: Path) -> None:
    # The number of photos, the mark's width in pixels (None: it grows with the photo), and the JPEG quality.
    cases = {"one size": (30, 220, None), "ten photos": (10, 220, None), "grows with the photo": (30, None, None)}
    rows = []
    for name, (count, width, quality) in (cases | {"JPEG 85": (30, 220, 85)}).items():
        clean = sample(photos, count)
        sizes = [width and width / max(photo.shape) for photo in clean]
        marked = [
            watermark_lab.stamp(photo, text=TEXT, place="random", size=size).pixels
            for photo, size in zip(clean, sizes, strict=True)
        ]
        inputs = [compressed(pixels, quality) for pixels in marked]
        results = [[one.pixels for one in watermark_lab.remove(inputs, same_mark=flag)] for flag in (False, True)]
        errors = [
            [
                np.sqrt(
                    np.square(pixels - compressed(photo, quality).astype(float))[(mark != photo).any(axis=2)].mean()
                )
                for pixels in versions
            ]
            for photo, mark, *versions in zip(clean, marked, inputs, *results, strict=True)
        ]
        rows.append((name, *np.mean(errors, axis=0)))
    show(rows, "RMSE under the mark", "stamped", "blind", "same-mark")


@benchmark.command()
@photos_argument
def hardening(photos: Path) -> None:
    from watermark_lab.stamping.mark import Mark
    from watermark_lab.tools.audit import Trial
    from watermark_lab.tools.remove import RemovalPipeline

    clean, artwork, pipeline = sample(photos, 30), Mark(text=TEXT).artwork(), RemovalPipeline()
    none = dict.fromkeys(vars(DEFAULT_HARDENING), 0.0)
    alone = {f"{name} alone": Hardening(**none | {name: amount}) for name, amount in vars(DEFAULT_HARDENING).items()}
    rows = []
    for name, amounts in {"plain": None, **alone, "--harden": DEFAULT_HARDENING}.items():
        trial = Trial(name, Style(harden=amounts is not None), artwork, pipeline)
        with mock.patch("watermark_lab.stamping.placement.hardened", partial(hardened, amounts=amounts)):
            trial.learn(clean)
            for photo in clean:
                trial.measure(photo)
        result = trial.result()
        rows.append((name, result.visibility, result.stamped_error, result.blind_error, result.same_mark_error))
    show(rows, "variation", "visibility", "stamped", "blind", "same-mark")


@benchmark.command()
@photos_argument
@click.option("--count", "counts", type=int, multiple=True, default=[30, 300])
def audit(photos: Path, counts: tuple[int, ...]) -> None:
    rows = [(count, cpu_time(partial(watermark_lab.audit, sample(photos, count), text=TEXT))) for count in counts]
    show(rows, "photos", "seconds")


def sample(photos: Path, count: int) -> list[np.ndarray]:
    """The same photos every time, of 400 to 640 pixels."""
    paths = list(find_pictures(photos))
    random.Random(0).shuffle(paths)
    large = [path for path in paths if max(upright_size(path)) >= 400][:count]
    if len(large) < count:
        raise click.UsageError(f"{photos} needs {count} photos of at least 400 pixels")
    return [read_rgb(path, 640) for path in large]


if __name__ == "__main__":
    benchmark()
