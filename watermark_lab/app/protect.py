"""The Protect tab: stamp pictures, and audit the mark."""

import html
from typing import Any

import gradio as gr
import numpy as np

import watermark_lab
from watermark_lab.app.visit import PREVIEW_SIDE, downloads, given_pictures, new_folder, showing_errors
from watermark_lab.images import read_rgb
from watermark_lab.stamping.style import PLACES, Style


def build() -> None:
    with gr.Row():
        with gr.Column(scale=1):
            pictures = gr.File(label="Your clean pictures", file_count="multiple", height=160)
            controls: dict[str, Any] = {
                "text": gr.Textbox(label="Text of the mark"),
                "logo": gr.File(label="Or a logo", height=160),
                "opacity": gr.Slider(0.05, 1, Style.opacity, step=0.05, label="Opacity"),
                "size": gr.Slider(0.05, 1, Style().share, step=0.05, label="Size"),
                "place": gr.Dropdown(PLACES, value=Style.place, label="Place"),
                "tile": gr.Checkbox(label="Repeat all over"),
                "harden": gr.Checkbox(label="Vary from picture to picture"),
            }
        with gr.Column(scale=2):
            picture = gr.Image(label="Preview", interactive=False, buttons=[], elem_id="preview")
            with gr.Row():
                stamp_button, audit_button = gr.Button("Stamp", variant="primary"), gr.Button("Audit")
            files = gr.File(label="Download", file_count="multiple", interactive=False, visible=False)
            report = gr.HTML()

    def mark(given: dict[Any, Any]) -> dict[str, Any]:
        options = {name: given[control] for name, control in controls.items()}
        return options | {"text": None if options["logo"] else options["text"] or None}

    def preview(given: dict[Any, Any]) -> np.ndarray | None:
        if not (given[pictures] and (given[controls["logo"]] or given[controls["text"]].strip())):
            return None
        with showing_errors():
            return watermark_lab.stamp(read_rgb(given[pictures][0], PREVIEW_SIDE), **mark(given)).pixels

    def stamp(given: dict[Any, Any]) -> Any:
        with showing_errors():
            outputs = {path: new_folder() / path.name for path in given_pictures(given[pictures])}
            for path, output in outputs.items():
                for note in watermark_lab.stamp(path, **mark(given)).save(output):
                    gr.Warning(html.escape(f"{path.name}: {note}"))
        return downloads(list(outputs.values()))

    def audit(given: dict[Any, Any]) -> tuple[str, Any]:
        page = new_folder() / "audit.html"
        with showing_errors():
            result = watermark_lab.audit(given_pictures(given[pictures]), **mark(given))
            result.save(page)
        source = html.escape(page.read_text(encoding="utf-8"))
        frame = f'<iframe sandbox title="Audit" style="width: 100%; height: 80vh" srcdoc="{source}"></iframe>'
        return frame, downloads([page])

    inputs = {pictures, *controls.values()}
    changes = [control.change for control in inputs]
    gr.on(changes, preview, inputs, picture, trigger_mode="always_last", show_progress="hidden")
    stamp_button.click(stamp, inputs, files)
    audit_button.click(audit, inputs, [report, files])
