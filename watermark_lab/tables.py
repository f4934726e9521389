"""Writing tables in which a user's names stay text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watermark_lab.files import write_text
from watermark_lab.terminal import printable

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")
_LATEX = str.maketrans(
    {char: rf"\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "–": "--", "≥": r"$\geq$"}
)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, table.map(_as_text).rename(index=_as_text, columns=_as_text).to_csv())


def as_csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def write_for_print(stem: Path, table: pd.DataFrame) -> str:
    """Writes the columns of a table of texts as Markdown and as LaTeX (booktabs), and returns the Markdown."""
    table = table.map(printable).rename(columns=printable)
    latex = table.map(_as_latex).rename(columns=_as_latex)
    head, *rows = (" & ".join(cells) + r" \\" for cells in [latex.columns, *latex.to_numpy()])
    lines = [rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}", r"\toprule", head, r"\midrule", *rows, r"\bottomrule"]
    write_text(stem.with_suffix(".tex"), "\n".join([*lines, r"\end{tabular}", ""]))
    text = table.map(_as_markdown).rename(columns=_as_markdown).to_markdown(index=False, disable_numparse=True)
    write_text(stem.with_suffix(".md"), text + "\n")
    return text


def rounded(table: pd.DataFrame, digits: int = 4) -> pd.DataFrame:
    shown = table.map(lambda x: f"{x:.0f}" if abs(x) >= 10**digits else f"{x:.{digits}g}", na_action="ignore")
    return shown.astype(object).where(table.notna(), "–")


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name such as `=1+1` as a formula, unless an apostrophe stands before it."""
    if not isinstance(cell, str):
        return cell
    cell = cell.encode(errors="backslashreplace").decode()  # A file's name need not be UTF-8.
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _as_markdown(cell: str) -> str:
    return cell.replace("|", r"\|").replace("<", r"\<")


def _as_latex(cell: str) -> str:
    return cell.translate(_LATEX)
