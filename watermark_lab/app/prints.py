"""The Prints tab: emboss a code on a part, and read one from a photo."""

from pathlib import Path

import gradio as gr

import watermark_lab
from watermark_lab.app.visit import new_folder, showing_errors


def build() -> None:
    with gr.Row():
        with gr.Column():
            part = gr.File(label="STL, 3MF or OBJ, or none for a tag", height=160)
            text = gr.Textbox(label="Text of the code")
            button = gr.Button("Emboss", variant="primary")
            model = gr.Model3D(label="The marked part", interactive=False, height=360)
            summary = gr.Textbox(label="The code", interactive=False)
            files = gr.File(label="Download", file_count="multiple", interactive=False)
        with gr.Column():
            # A phone offers its camera for a file. A live view would need HTTPS.
            photo = gr.File(label="Take or choose a photo of a print", height=160)
            answer = gr.Textbox(label="What it says", interactive=False)
    button.click(emboss, [part, text], [model, summary, files])
    photo.change(read, photo, answer)


def emboss(part: str | None, text: str) -> tuple[str, str, list[str]]:
    from watermark_lab.prints.meshes import open_mesh  # trimesh would slow the start
    from watermark_lab.prints.meshes.export import export

    with showing_errors():
        done = watermark_lab.emboss(part, text=text, out=new_folder() / Path(part or "tag.stl").name)
        view = new_folder() / "view.stl"  # The viewer cannot open a 3MF.
        view.write_bytes(export(open_mesh(done.path).parts, "stl"))
    return str(view), "; ".join([done.summary, *done.notes]), [str(path) for path in done.files]


def read(photo: str | None) -> str:
    if photo is None:
        return ""
    with showing_errors():
        reading = watermark_lab.read(photo)
    return f"no code; {reading.advice}" if reading.text is None else reading.text
