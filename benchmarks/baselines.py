"""What one would write without this project, for each tool.

Networks are untrained, which takes no longer, and run in float32, as they come.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

TEXT = "© Tulvane Studio"
SERIAL = "SN-2027-000481"


@cache
def _network(name: str) -> Any:
    from torchvision.models.detection import retinanet_resnet50_fpn

    from watermark_lab.nn.weights import build_network

    if name == "retinanet":
        return retinanet_resnet50_fpn(weights=None, weights_backbone=None).eval()
    if name == "slbr":
        return build_network("removal", {"family": name, "width": 32}).eval()
    if name == "unet":
        options = {"width": 64, "skips": True, "residual": False, "batch_norm": False}
        return build_network("removal", {"family": name, **options}).eval()
    return build_network("retrieval", {"family": name, "widths": [16, 32, 16, 8], "kernels": [9, 7, 7, 7]}).eval()


def _run(name: str, pixels: np.ndarray) -> Any:
    import torch

    from watermark_lab.nn.devices import pad_to_multiple, to_tensor

    with torch.inference_mode():
        return _network(name)(pad_to_multiple(to_tensor(pixels), 16))


def detect(path: Path) -> np.ndarray:
    """Torchvision's default RetinaNet-R50."""
    pixels = np.array(Image.open(path))
    _run("retinanet", pixels)
    return pixels


def remove(path: Path, box: np.ndarray, out: Path) -> None:
    """That RetinaNet, then Cheng et al.'s U-Net. Untrained, the first finds nothing, so the second gets a true box."""
    from watermark_lab.nn.devices import to_pixels
    from watermark_lab.removal.patches import PAPER_ENLARGEMENT, patch_around

    pixels = detect(path)
    patch = pixels[patch_around(box, pixels.shape, PAPER_ENLARGEMENT)]
    patch[:] = to_pixels(_run("unet", patch)["image"])[0, : patch.shape[0], : patch.shape[1]]
    Image.fromarray(pixels).save(out, quality=90)


def remove_blind(path: Path, out: Path) -> None:
    """The project's reconstruction of SLBR, at its published size, on the whole picture."""
    from watermark_lab.nn.devices import to_pixels

    Image.fromarray(to_pixels(_run("slbr", np.array(Image.open(path)))["image"])[0]).save(out, quality=90)


def stamp(path: Path, out: Path) -> None:
    """Pillow, which encodes the whole picture again and drops its metadata."""
    picture = Image.open(path).convert("RGBA")
    layer = Image.new("RGBA", picture.size)
    middle = picture.width // 2, picture.height // 2
    ImageDraw.Draw(layer).text(middle, TEXT, (255, 255, 255, 128), anchor="mm", font_size=picture.width // 20)
    Image.alpha_composite(picture, layer).convert("RGB").save(out, quality=90)


def read(path: Path) -> None:
    """Zhang et al.'s network at full size, without any decoding of its map."""
    _run("cnn_3dw", np.array(Image.open(path)))


def emboss(mesh: Path, out: Path) -> None:
    """Trimesh's union with as many bumps, at a given place: no search for a face, no checks and no preview."""
    import trimesh

    from watermark_lab.prints import code

    body = trimesh.load_mesh(mesh)
    centres = [(2 * x - 20, 2 * y - 20, body.bounds[1, 2]) for y, x in np.argwhere(code.encode(SERIAL))]
    bump = trimesh.creation.icosphere(1, radius=0.7)
    trimesh.boolean.union([body, *(bump.copy().apply_translation(centre) for centre in centres)]).export(out)


def report(sweep: Path) -> None:
    """Pandas' table of the same metrics, and a plot of it."""
    import pandas as pd

    table = pd.DataFrame([json.loads(path.read_text()) for path in sweep.glob("*/metrics.json")])
    table.to_markdown()
    table.plot(subplots=True)[0].figure.savefig(sweep / "baseline.png")


def export(task: str, out: Path) -> None:
    """Torch's exporter, at one fixed size and unchecked."""
    import torch

    from watermark_lab.nn.weights import load_network

    torch.onnx.export(load_network(task).cpu(), (torch.rand(1, 3, 128, 128),), out, verbose=False)
