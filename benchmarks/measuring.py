"""Timing and printing, for all the benchmarks. Times are CPU seconds, which other work disturbs least."""

import contextlib
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

from watermark_lab.cli.main import main

COMMAND = [sys.executable, "-c", "from watermark_lab.cli.main import main; main()"]
# A small go-between, because a child inherits its parent's peak memory.
_WATCHER = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, sep="\\n")
sys.exit(status)"""


class Usage(NamedTuple):
    seconds: float
    gigabytes: float
    printed: list[str]


def usage(*words: object) -> Usage:
    """The CPU time and peak memory of a command, on Linux."""
    done = subprocess.run([sys.executable, "-c", _WATCHER, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stderr}")
    *printed, seconds, kibibytes = done.stdout.splitlines()
    return Usage(float(seconds), int(kibibytes) * 1024 / 1e9, printed)


def cpu_time(function: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def call(*words: object) -> None:
    """`watermark-lab`, silently and in this process."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        main([str(word) for word in words], standalone_mode=False)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def show(rows: Sequence[Sequence[object]], *headers: str, digits: int = 2) -> None:
    print(tabulate(rows, headers, "github", floatfmt=f".{digits}f", missingval="–"), end="\n\n")
