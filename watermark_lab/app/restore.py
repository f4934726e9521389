"""The Restore tab: remove marks, look over the results, and mend them with a brush."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import gradio as gr
import numpy as np

from watermark_lab.app.visit import PREVIEW_SIDE, given_pictures, message, new_folder, showing_errors
from watermark_lab.errors import InputError
from watermark_lab.images import read_rgb, upright_size
from watermark_lab.tools.remove import Evidence, Removal, RemovalPipeline

_ERASE, _SPARE = "#ff0000", "#00ff00"


@dataclass
class Result:
    original: Path
    removal: Removal
    path: Path
    label: str

    @classmethod
    def saved(cls, original: Path, removal: Removal, request: gr.Request) -> "Result":
        notes = removal.save(path := new_folder(request) / original.name)
        return cls(original, removal, path, "; ".join([f"{original.name}: {removal.summary}", *notes]))


def build() -> None:
    results = gr.State([])
    with gr.Row():
        with gr.Column(scale=1):
            pictures = gr.File(label="Pictures that you have the right to change", file_count="multiple", height=160)
            logo = gr.File(label="Your logo, if you still have it", height=130)
            start = gr.Button("Restore", variant="primary")
            failures = gr.Textbox(label="Not restored", interactive=False, visible=False)
            chosen = gr.Radio(label="Results, those to review first", visible=False)
            files = gr.File(label="Download", file_count="multiple", interactive=False, visible=False)
        with gr.Column(scale=2):
            slider = gr.ImageSlider(label="Before and after", interactive=False, format="png", buttons=["fullscreen"])
            editor = gr.ImageEditor(
                label="Brush red over what is left, and green over what should be spared",
                brush=gr.Brush(colors=[_ERASE, _SPARE], color_mode="fixed"),
                sources=(),
                transforms=(),
                layers=False,
                buttons=[],
                format="png",
                height=480,
                elem_id="brush",
            )
            again = gr.Button("Run again")
    listing, views = [results, chosen, files], [slider, editor]
    start.click(restore, [pictures, logo], [*listing, failures]).success(show, [results, chosen], views)
    again.click(mend, [results, chosen, editor], listing).success(show, [results, chosen], views)
    chosen.input(show, [results, chosen], views)


def restore(uploads: list[str] | None, logo: str | None, request: gr.Request) -> tuple[Any, ...]:
    with showing_errors():
        paths, pipeline = given_pictures(uploads), RemovalPipeline(Evidence(logo=logo))
    results, failures = [], []
    for path in paths:
        try:
            results.append(Result.saved(path, pipeline.remove(path), request))
        except Exception as error:  # One odd picture must not cost the others.
            failures.append(f"{path.name}: {message(error).removeprefix(f'{path.name}: ')}")
    results.sort(key=lambda result: (not result.removal.review, not result.removal.changed))
    return *_listing(results, 0), gr.update(value="\n".join(failures), visible=bool(failures))


def show(results: list[Result], index: int | None) -> tuple[Any, Any]:
    if index is None:
        return None, None
    before, after = (read_rgb(path, PREVIEW_SIDE) for path in (results[index].original, results[index].path))
    return (before, after), {"background": after, "layers": [], "composite": after}


def mend(results: list[Result], index: int | None, drawing: dict[str, Any], request: gr.Request) -> tuple[Any, ...]:
    with showing_errors():
        strokes = [layer for layer in (drawing or {}).get("layers", []) if layer[..., 3].any()]
        if index is None or not strokes:
            raise InputError("restore a picture, and brush over a part of it first")
        old, brushed = results[index], np.maximum.reduce(strokes)
        brushed = cv2.resize(brushed, upright_size(old.original), interpolation=cv2.INTER_NEAREST_EXACT)
        is_brushed, is_red = brushed[..., 3] > 0, brushed[..., 0] > brushed[..., 1]
        removal = RemovalPipeline().mend(old.removal, is_brushed & is_red, is_brushed & ~is_red)
        results[index] = Result.saved(old.original, removal, request)
    return _listing(results, index)


def _listing(results: list[Result], index: int) -> tuple[Any, ...]:
    choices = [(result.label, number) for number, result in enumerate(results)]
    chosen = gr.Radio(choices=choices, value=index if results else None, visible=bool(results))
    return results, chosen, gr.update(value=[str(result.path) for result in results] or None, visible=bool(results))
