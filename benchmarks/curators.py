"""The figures of docs/curators.md.

OMP_NUM_THREADS=1 python benchmarks/curators.py [speed] [memory] [files] [int8 --marked DIR --clean DIR]
python benchmarks/curators.py cores     # wall time, so it needs two idle cores
"""

import argparse
import io
import os
import statistics
import subprocess
import tarfile
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import count, cycle, islice
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measuring import COMMAND, call, cpu_time, scratch, show, usage
from PIL import Image, ImageOps
from skimage import data
from sklearn.metrics import roc_auc_score

import watermark_lab
from watermark_lab.images import find_pictures, read_rgb
from watermark_lab.nn.host import usable_cores
from watermark_lab.tools.detect import ResizedInput, load_detector

SIDE = 256
PER_SHARD = 10_000  # as img2dataset writes them
ROUNDS = 5  # The contestants take turns, so that other work on the machine slows them alike.
PHOTOS = data.coffee(), data.chelsea(), data.rocket(), data.astronaut()


def as_img2dataset_stores(pixels: np.ndarray, side: int = SIDE) -> bytes:
    padded = ImageOps.pad(Image.fromarray(pixels), (side, side), Image.Resampling.LANCZOS, "white")
    padded.save(file := io.BytesIO(), "JPEG", quality=95)
    return file.getvalue()


@cache
def samples(side: int = SIDE) -> list[bytes]:
    crops = [photo[cut:, 2 * cut :] for photo in PHOTOS for cut in range(0, 80, 10)]
    crops[::4] = [stamped.pixels for stamped in watermark_lab.stamp(crops[::4], text="© Tulvane Studio")]
    return [as_img2dataset_stores(crop, side) for crop in crops]


def write_shard(path: Path, size: int, side: int = SIDE) -> Path:
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w") as archive:
        for key, picture in enumerate(islice(cycle(samples(side)), size)):
            for suffix, content in {"jpg": picture, "json": b"{}", "txt": b"a caption"}.items():
                (header := tarfile.TarInfo(f"{key:09}.{suffix}")).size = len(content)
                archive.addfile(header, io.BytesIO(content))
    return path


def laion(in_bf16: bool) -> Callable[[Path, Path], None]:
    """LAION's watermark classifier from shard to Parquet. It is untrained, which takes no longer."""
    import timm
    import torch
    from torch import nn

    from watermark_lab.nn.devices import to_tensor
    from watermark_lab.nn.layers import Normalize

    body = timm.create_model("efficientnet_b3")
    body.classifier = nn.Sequential(
        nn.Linear(1536, 625), nn.ReLU(), nn.Dropout(0.3), nn.Linear(625, 256), nn.ReLU(), nn.Linear(256, 2)
    )
    layout, dtype = (torch.channels_last, torch.bfloat16) if in_bf16 else (torch.contiguous_format, torch.float32)
    body, normalize = body.eval().to(dtype=dtype, memory_format=layout), Normalize()
    torch.set_flush_denormal(True)  # which untrained weights would otherwise slow it with

    def run(shard: Path, out: Path, batch_size: int) -> None:
        keys, scores = [], []
        with tarfile.open(shard, "r|") as archive, torch.inference_mode():
            members = (member for member in archive if member.name.endswith(".jpg"))
            decoded = ((one.name, np.array(Image.open(io.BytesIO(archive.extractfile(one).read())))) for one in members)
            while batch := list(islice(decoded, batch_size)):
                names, pictures = zip(*batch, strict=True)
                logits = body(normalize(to_tensor(np.stack(pictures))).to(dtype=dtype, memory_format=layout))
                keys += names
                scores += logits.float().softmax(1)[:, 0].tolist()
        pq.write_table(pa.table({"key": keys, "score": scores}), out / "laion.parquet")

    return run


def speed(arguments: argparse.Namespace) -> None:
    """Pictures a CPU second from shard to Parquet, with the models loaded."""
    assert usable_cores() == 1, "run it with OMP_NUM_THREADS=1"

    def ours(shard: Path, out: Path, *more: object) -> None:
        call("detect", shard, "--out", out, "--overwrite", "--device", "cpu", *more)

    published, tuned = laion(in_bf16=False), laion(in_bf16=True)
    contestants = {
        "detect": (ours, 256),
        "detect --no-int8": (lambda *places: ours(*places, "--no-int8"), 64),
        **{f"LAION, fp32, batches of {size}": (partial(published, batch_size=size), 16) for size in (1, 8)},
        **{f"LAION, bf16, batches of {size}": (partial(tuned, batch_size=size), 48) for size in (2, 4, 8, 16)},
    }
    rates: dict[str, list[float]] = {name: [] for name in contestants}
    with scratch() as folder:
        shards = {size: write_shard(folder / f"set/{size}.tar", size) for size in (16, 48, 64, 256)}
        for turn in range(ROUNDS + 1):
            for name, (run, size) in contestants.items():
                seconds = cpu_time(run, shards[size if turn else 16], folder)
                rates[name] += [size / seconds] if turn else []
    medians = {name: statistics.median(own) for name, own in rates.items()}
    rows = [(name, rate, medians["detect"] / rate, round(1e8 / rate / 3600)) for name, rate in medians.items()]
    show(rows, "", "Pictures a second", "Ratio", "Core-hours for 100 million")
    detector = load_detector()
    seconds = cpu_time(lambda: [ResizedInput.read(one, detector) for one in samples() * 20])
    print(f"Decoding alone: {20 * len(samples()) / seconds:.0f} pictures a second\n")


def memory(arguments: argparse.Namespace) -> None:
    rows = []
    for size in arguments.samples:
        with scratch() as folder:
            for number, start in enumerate(range(0, size, PER_SHARD)):
                write_shard(folder / f"set/{number:05}.tar", min(PER_SHARD, size - start), arguments.side)
            used = usage(*COMMAND, "detect", folder / "set", "--out", folder / "scores", "--device", "cpu")
        rows.append((size, used.seconds, round(1000 * used.gigabytes)))
    show(rows, "Samples", "CPU seconds", "Peak MB")


def cores(arguments: argparse.Namespace) -> None:
    """One process on two cores, against two processes on one each."""

    def wall_time(threads: int, *inputs: Path) -> float:
        start, env = time.perf_counter(), os.environ | {"OMP_NUM_THREADS": str(threads)}
        calls = [[*COMMAND, "detect", one, "--out", folder / f"out{next(runs)}", "--device", "cpu"] for one in inputs]
        processes = [subprocess.Popen(words, env=env, stdout=subprocess.DEVNULL) for words in calls]
        assert not any([process.wait() for process in processes])  # noqa: C419
        return time.perf_counter() - start

    size, runs = arguments.samples[0], count()
    with scratch() as folder:
        halves = [write_shard(folder / f"set/{number}.tar", size // 2) for number in range(2)]
        rows = [("One process", size / wall_time(2, folder / "set")), ("Two processes", size / wall_time(1, *halves))]
    show(rows, "On two cores", "Pictures a second")


def files(arguments: argparse.Namespace) -> None:
    """Folders of 12 MP pictures, and the start."""
    grain = np.random.default_rng(0).integers(0, 6, (3024, 4032, 1), dtype=np.uint8).repeat(3, axis=2)
    large = Image.fromarray(cv2.add(cv2.resize(PHOTOS[0], (4032, 3024), interpolation=cv2.INTER_CUBIC), grain))
    with scratch() as folder:
        (small := folder / "small.jpg").write_bytes(samples()[0])
        call("detect", small)
        rows = []
        for suffix in ("jpg", "png", "webp"):
            (folder / suffix).mkdir()
            large.save(first := folder / f"{suffix}/0.{suffix}", quality=90, method=0, compress_level=3)
            for number in range(1, 6):
                first.with_stem(str(number)).hardlink_to(first)
            by_pillow = cpu_time(lambda path: Image.open(path).load(), first)
            rows.append((f"12 MP {suffix}", cpu_time(call, "detect", folder / suffix) / 6, by_pillow))
        show(rows, "In a folder", "CPU seconds for each", "Pillow's decoding alone")
        starts = [(flag, *usage(*COMMAND, "detect", small, flag)[:2]) for flag in ("--int8", "--no-int8")]
        show(starts, "One picture, with the start", "CPU seconds", "Peak GB")


def int8(arguments: argparse.Namespace) -> None:
    """What int8 costs in accuracy, on your own pictures."""
    marked, clean = (list(find_pictures(folder)) for folder in (arguments.marked, arguments.clean))
    labels, rows = [1] * len(marked) + [0] * len(clean), []
    stored = [as_img2dataset_stores(read_rgb(path, 4 * SIDE)) for path in marked + clean]
    for name, pictures in {"At 256 px": stored, "As they are": marked + clean}.items():
        found = [watermark_lab.detect(pictures, device="cpu", int8=choice) for choice in (False, True)]
        scores = np.array([[one.score for one in side] for side in found])
        changes = np.abs(scores[0] - scores[1])
        figures = [roc_auc_score(labels, side) for side in scores] + [changes.mean(), changes.max()]
        flips = sum(first.watermarked != second.watermarked for first, second in zip(*found, strict=True))
        rows.append((name, *figures, f"{flips} of {len(labels)}"))
    show(rows, "Pictures", "AUC in floats", "In int8", "Mean change", "Largest change", "Other verdicts", digits=4)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory, cores, files, int8)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--samples", type=int, nargs="+", default=[10_000, 100_000], help="for memory and cores")
    parser.add_argument("--side", type=int, default=SIDE, help="of the pictures, for memory")
    parser.add_argument("--marked", type=Path)
    parser.add_argument("--clean", type=Path)
    given = parser.parse_args()
    if "int8" in given.parts and not (given.marked and given.clean):
        parser.error("int8 needs --marked and --clean")
    for chosen in given.parts:
        parts[chosen](given)
