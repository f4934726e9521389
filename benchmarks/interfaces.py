"""Every tool as a command and as a Python function, on small and large inputs, beside its baseline.

    python benchmarks/interfaces.py [TOOL...]

Each measurement has its own process. A command's time includes its start; a function and its baseline are warm.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import baselines
import numpy as np
from baselines import SERIAL, TEXT
from measuring import COMMAND, call, cpu_time, scratch, show, usage

import watermark_lab as lab

Work = Callable[[Path, Path], object]  # given the folder of inputs and an empty one


@dataclass
class Tool:
    sizes: tuple[str, str]  # what its small and large inputs are
    words: Callable[[Path, Path], list[object]]
    function: Work | None  # None for a tool that is only a command
    baseline: Work | None  # None where nothing else does the job


def _each(kind: str, work: Callable[[Path, Path], object]) -> Work:
    return lambda given, out: [work(path, out / path.name) for path in sorted((given / kind).glob("*.jpg"))]


def _task(given: Path) -> str:
    return "removal" if given.name == "large" else "retrieval"


def _per_mark(given: Path) -> int:
    return 5 if given.name == "large" else 1


_PHOTOS = "4 × 0.3 MP", "12 MP"
TOOLS = {
    "detect": Tool(
        _PHOTOS,
        lambda given, _: [given / "marked"],
        lambda given, _: lab.detect(given / "marked"),
        _each("marked", lambda path, _: baselines.detect(path)),
    ),
    "remove": Tool(
        _PHOTOS,
        lambda given, out: [given / "marked", "--out", out],
        _each("marked", lambda path, out: lab.remove(path).save(out)),
        _each("marked", lambda path, out: baselines.remove(path, np.load(path.with_suffix(".npy")), out)),
    ),
    "stamp": Tool(
        _PHOTOS,
        lambda given, out: [given / "clean", "--text", TEXT, "--out", out],
        _each("clean", lambda path, out: lab.stamp(path, text=TEXT).save(out)),
        _each("clean", baselines.stamp),
    ),
    "audit": Tool(
        _PHOTOS,
        lambda given, out: [given / "clean", "--text", TEXT, "--out", out],
        lambda given, out: lab.audit(given / "clean", text=TEXT).save(out / "audit.html"),
        None,
    ),
    "read": Tool(
        ("4 × 0.6 MP", "12 MP"),
        lambda given, _: [given / "codes"],
        _each("codes", lambda path, _: lab.read(path)),
        _each("codes", lambda path, _: baselines.read(path)),
    ),
    "emboss": Tool(
        ("48 faces", "197,000 faces"),
        lambda given, out: [given / "part.stl", "--text", SERIAL, "--out", out / "part.stl"],
        lambda given, out: lab.emboss(given / "part.stl", text=SERIAL, out=out / "part.stl"),
        lambda given, out: baselines.emboss(given / "part.stl", out / "part.stl"),
    ),
    "dataset": Tool(
        ("80 pictures", "400 pictures"),
        lambda given, out: [given.with_name("small") / "clean", "--per-mark", _per_mark(given), "--out", out],
        None,
        None,
    ),
    "report": Tool(
        ("4 jobs", "100 jobs"),
        lambda given, _: [given / "sweep"],
        None,
        lambda given, _: baselines.report(given / "sweep"),
    ),
    "export": Tool(
        ("the reader", "the remover"),
        lambda given, out: [_task(given), "--out", out / "model.onnx"],
        lambda given, out: lab.export(_task(given), out / "model.onnx"),
        lambda given, out: baselines.export(_task(given), out / "model.onnx"),
    ),
}


def time_warm(name: str, side: str, given: Path) -> None:
    tool = TOOLS[name]
    work = getattr(tool, side) or (lambda given, out: call(name, *tool.words(given, out)))
    with scratch() as first, scratch() as second:
        work(given.with_name("warm"), first)
        print(cpu_time(work, given, second))


def measure(name: str, given: Path) -> list[float | None]:
    def warm(side: str) -> tuple[float, float]:
        used = usage(sys.executable, __file__, "--warm", name, side, given)
        return float(used.printed[-1]), used.gigabytes

    with scratch() as out:
        command = usage(*COMMAND, name, *TOOLS[name].words(given, out))
    ours, _ = warm("function")
    theirs, their_peak = warm("baseline") if TOOLS[name].baseline else (None, None)
    return [command.seconds, ours, theirs, theirs and theirs / ours, command.gigabytes, their_peak]


def main(names: list[str]) -> None:
    from inputs import write_inputs

    with scratch() as root:
        write_inputs(root)
        rows = []
        for name in names or TOOLS:
            for size, label in zip(("small", "large"), TOOLS[name].sizes, strict=True):
                print(f"{name}: {label}", file=sys.stderr)
                rows.append([name, label, *measure(name, root / size)])
    show(rows, "Tool", "Input", "Command s", "Warm s", "Baseline s", "Ratio", "Peak GB", "Baseline GB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--warm"]:
        time_warm(sys.argv[2], sys.argv[3], Path(sys.argv[4]))
    elif set(sys.argv[1:]) <= set(TOOLS):
        main(sys.argv[1:])
    else:
        sys.exit(f"{__doc__}\nThe tools are {', '.join(TOOLS)}.")
