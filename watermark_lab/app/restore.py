"""The Restore tab: remove marks, look over the results, and mend them with a brush."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import gradio as gr
import numpy as np

from watermark_lab.app.visit import PREVIEW_SIDE, downloads, given_pictures, message, new_folder, showing_errors
from watermark_lab.errors import InputError
from watermark_lab.images import read_rgb, upright_size
from watermark_lab.tools.remove import Evidence, Removal, RemovalPipeline

_ERASE, _SPARE = "#ff0000", "#00ff00"


@dataclass
class Result:
    original: Path
    logo: str | None
    path: Path
    label: str
    rank: tuple[bool, bool]
    mended: Removal | None = None  # Others are made again when needed: fifty large pictures would fill the memory.

    @classmethod
    def saved(cls, original: Path, logo: str | None, removal: Removal) -> "Result":
        notes = removal.save(path := new_folder() / original.name)
        label = "; ".join([f"{original.name}: {removal.summary}", *notes])
        return cls(original, logo, path, label, (not removal.review, not removal.changed))


def build() -> None:
    results = gr.State([])
    with gr.Row():
        with gr.Column(scale=1):
            pictures = gr.File(label="Pictures that you have the right to change", file_count="multiple", height=160)
            logo = gr.File(label="Your logo, if you still have it", height=160)
            start = gr.Button("Restore", variant="primary")
            failures = gr.Textbox(label="Not restored", interactive=False, visible=False)
            chosen = gr.Radio(label="Results, those to review first", visible=False)
            files = gr.File(label="Download", file_count="multiple", interactive=False, visible=False)
        with gr.Column(scale=2):
            slider = gr.ImageSlider(label="Before and after", interactive=False, format="png", buttons=["fullscreen"])
            gr.Markdown("Brush red over what is left, and green over what should be spared.")
            editor = gr.ImageEditor(
                label="Brush",
                brush=gr.Brush(default_size=10, colors=[_ERASE, _SPARE], color_mode="fixed"),
                sources=(),
                transforms=(),
                layers=False,
                buttons=[],
                format="png",
                height=480,
                elem_id="brush",
            )
            again = gr.Button("Run again")
    # Gradio never takes its progress cover off an editor that was also an input.
    start.click(restore, [pictures, logo], [results, chosen, files, slider, editor, failures], show_progress_on=slider)
    again.click(mend, [results, chosen, editor], [results, chosen, files, slider, editor], show_progress_on=slider)
    chosen.input(show, [results, chosen], [slider, editor], show_progress_on=slider)


def restore(uploads: list[str] | None, logo: str | None) -> tuple[Any, ...]:
    with showing_errors():
        paths, pipeline = given_pictures(uploads), RemovalPipeline(Evidence(logo=logo))
    results, failures = [], []
    for path in gr.Progress().tqdm(paths, unit="pictures"):
        try:
            results.append(Result.saved(path, logo, pipeline.remove(path)))
        except Exception as error:  # One odd picture must not cost the others.
            failures.append(f"{path.name}: {message(error).removeprefix(f'{path.name}: ')}")
    results.sort(key=lambda result: result.rank)
    return *_listing(results, 0 if results else None), gr.update(value="\n".join(failures), visible=bool(failures))


def show(results: list[Result], index: int | None) -> tuple[Any, Any]:
    if index is None:
        return None, None
    with showing_errors():
        result = _chosen(results, index)
        before, after = (read_rgb(path, PREVIEW_SIDE) for path in (result.original, result.path))
    return (before, after), {"background": after, "layers": [], "composite": after}


def mend(results: list[Result], index: int | None, drawing: dict[str, Any]) -> tuple[Any, ...]:
    with showing_errors():
        strokes = [layer for layer in (drawing or {}).get("layers", []) if layer[..., 3].any()]
        if index is None or not strokes:
            raise InputError("restore a picture, and brush over a part of it first")
        old, brushed = _chosen(results, index), np.maximum.reduce(strokes)
        brushed = cv2.resize(brushed, upright_size(old.original), interpolation=cv2.INTER_NEAREST_EXACT)
        is_brushed, is_red = brushed[..., 3] > 0, brushed[..., 0] > brushed[..., 1]
        removal = old.mended or RemovalPipeline(Evidence(logo=old.logo)).remove(old.original)
        removal = RemovalPipeline().mend(removal, is_brushed & is_red, is_brushed & ~is_red)
        results[index] = replace(Result.saved(old.original, old.logo, removal), mended=removal)
    return _listing(results, index)


def _chosen(results: list[Result], index: int) -> Result:
    if index >= len(results) or not results[index].original.exists():
        raise InputError("these results have been deleted; give the pictures again")
    return results[index]


def _listing(results: list[Result], index: int | None) -> tuple[Any, ...]:
    choices = [(result.label, number) for number, result in enumerate(results)]
    chosen = gr.Radio(choices=choices, value=index, visible=bool(results))
    return results, chosen, downloads([result.path for result in results]), *show(results, index)
