"""The printed code's error correction, the reader on simulated photos, and its speed.

python benchmarks/prints.py [--count N] [--photos FOLDER] [--paper-weights JOB_FOLDER] [--batch MESH...]

Times are CPU time. Set OMP_NUM_THREADS=1 for figures per core.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from baselines import SERIAL
from measuring import COMMAND, cpu_time, scratch, show, usage
from PIL import Image
from skimage import data

from watermark_lab import read
from watermark_lab.images import find_pictures, read_rgb
from watermark_lab.prints import code, small_code
from watermark_lab.prints.simulator import Simulator
from watermark_lab.retrieval.metrics import match_bumps
from watermark_lab.tools.read import reader

Rows = Iterator[tuple[str, str]]
SEED = 3  # training, validation and test use 0 to 2


def seconds_each(work: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    work(inputs[0])
    return sum(cpu_time(work, item) for item in inputs) / len(inputs)


def error_correction(count: int) -> Rows:
    rng = np.random.default_rng(SEED)
    bits = code.encode(SERIAL)
    for share in (0.05, 0.08, 0.11):
        noisy = bits ^ (rng.random((count, *bits.shape)) < share)
        exact = sum(code.decode(np.where(grid, 0.9, -0.9)) == SERIAL for grid in noisy)
        yield f"Each cell flipped with probability {share:.0%}", f"{exact} of {count} read"


def simulated_codes(count: int) -> Rows:
    for face, name in {"top": "flat faces", "wall": "cylinders", "slope": "domes"}.items():
        rngs = (np.random.default_rng([SEED, index]) for index in range(count))
        scenes = (Simulator().plate(rng, code.encode(SERIAL), 800, face, landmarks=False) for rng in rngs)
        texts = [read(scene.picture).text for scene in scenes]
        wrong = count - texts.count(SERIAL) - texts.count(None)
        yield f"Simulated {name}", f"{texts.count(SERIAL)} of {count} read, {wrong} wrong"


def simulated_parts(count: int) -> Rows:
    for name, parts, size in (("one small code", 1, 480), ("six small codes", 6, 1200)):
        read_exactly = wrong = 0
        for index in range(count):
            rng = np.random.default_rng([SEED, index])
            shape = list(small_code.SHAPES)[index % 6]  # those for six and nine digits
            texts = [f"{number:06}" for number in rng.choice(10**6, parts, replace=False)]
            scene = Simulator().parts(rng, [small_code.encode(text, shape) for text in texts], size)
            found = {code.text for code in read(scene.picture).codes}
            read_exactly, wrong = read_exactly + len(found & {*texts}), wrong + len(found - {*texts})
        yield f"Simulated tables with {name}", f"{read_exactly} of {count * parts} read, {wrong} wrong"


def simulated_labels(count: int) -> Rows:
    scores = []
    for index in range(count):
        rng = np.random.default_rng([SEED, index])
        scene = Simulator(max_tilt=35).parts(rng, list(rng.random((6, 3, 2)) < 0.45), 900, "label")
        matched, *counts = match_bumps(scene.bumps, read(scene.picture).bumps)
        scores.append(2 * matched / sum(counts))
    yield "Simulated tables with six labels of a few bumps", f"mean F1 {np.mean(scores):.3f}"


def simulated_dots(count: int) -> Rows:
    for subject in ("braille", "two-sided braille", "studs"):
        totals = np.zeros(3)
        for index in range(count):
            scene = Simulator(pitch=(9.5, 11), max_tilt=25).patch(np.random.default_rng([SEED, index]), 256, subject)
            shown = scene.bumps[((scene.bumps[:, :2] > 0) & (scene.bumps[:, :2] < 255)).all(1)]
            totals += match_bumps(shown, read(scene.picture).bumps)
        yield f"Simulated {subject}, 10 px apart", f"F1 {2 * totals[0] / totals[1:].sum():.3f}"


def simulator_speed() -> Rows:
    seconds = seconds_each(lambda index: Simulator().patch(np.random.default_rng(index), 128), range(300))
    yield "Rendering 128 px patches", f"{1 / seconds:.0f} a second"


def speed_without_a_code() -> Rows:
    with tempfile.TemporaryDirectory() as scratch:
        for name, tile in (("a table with a cup", data.coffee()), ("gravel", data.gravel())):
            photo = Path(scratch, "photo.jpg")
            tiled = np.pad(tile, [(0, 3024), (0, 4032), (0, 0)][: tile.ndim], "symmetric")
            Image.fromarray(tiled[:3024, :4032]).convert("RGB").save(photo, quality=92)
            yield f"12 MP without a code: {name}, tiled", f"{seconds_each(read, [photo] * 3) * 1000:.0f} ms"


def reading_speed(folder: Path, layout: str, paper_weights: Path | None) -> Rows:
    """On the first photos of a folder, enlarged to 12 MP."""
    with tempfile.TemporaryDirectory() as scratch:
        photos = [Path(scratch, f"{index}.jpg") for index in range(min(24, len(list(find_pictures(folder)))))]
        for source, photo in zip(find_pictures(folder), photos, strict=False):
            picture = read_rgb(source)
            scale = (12.2e6 / picture.shape[0] / picture.shape[1]) ** 0.5
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
            Image.fromarray(picture).save(photo, quality=92)
        ours = seconds_each(reader(layout, None, "lattice", "homography"), photos)
        pillow = seconds_each(lambda photo: Image.open(photo).load(), photos)
        yield f"Reading 12 MP, {layout} layout", f"{ours * 1000:.0f} ms: {ours / pillow:.1f} × Pillow's decoding"
        if paper_weights:
            paper = seconds_each(reader("paper", paper_weights, "paper", "affine"), photos[:3])
            yield "Zhang et al.'s method at full size", f"{paper * 1000:.0f} ms: {paper / ours:.1f} × ours"


def batch_speed(mesh: Path) -> Rows:
    """The whole command, for one part and for 50."""
    with scratch() as folder:
        (serials := folder / "serials.csv").write_text("text\n" + "\n".join(f"{481 + row:06}" for row in range(50)))
        command = [*COMMAND, "emboss", mesh, "--out"]
        one = usage(*command, folder / mesh.name, "--text", "000481").seconds
        yield f"{mesh.name}: one part", f"{one:.1f} s"
        for name, out in {"files": "parts", "one 3MF": "arranged.3mf"}.items():
            seconds = usage(*command, folder / out, "--csv", serials).seconds
            yield f"{mesh.name}: 50 as {name}", f"{seconds:.1f} s: {seconds / one:.1f} × one"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=50, help="simulated photos in each row")
    parser.add_argument("--photos", type=Path, help="only time the reader, on these photos of codes")
    parser.add_argument("--layout", choices=["text", "paper"], default="text", help="of those photos")
    parser.add_argument("--paper-weights", type=Path, help="a cnn_3dw job, to time Zhang et al.'s method too")
    parser.add_argument("--batch", type=Path, nargs="+", metavar="MESH", help="only time emboss --csv, on these")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    if args.batch:
        parts = [batch_speed(mesh) for mesh in args.batch]
    elif args.photos:
        parts = [reading_speed(args.photos, args.layout, args.paper_weights)]
    else:
        parts = [error_correction(10 * args.count), simulated_codes(args.count), simulated_parts(args.count)]
        parts += [simulated_labels(args.count), simulated_dots(args.count), simulator_speed(), speed_without_a_code()]
    show([row for part in parts for row in part], "Case", "Result")


if __name__ == "__main__":
    main()
