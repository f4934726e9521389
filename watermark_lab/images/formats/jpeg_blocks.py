"""Editing a JPEG without a second generation of loss.

Only the 8 x 8 blocks that hold a changed pixel are encoded again, with the file's own quantisation tables. All other
coefficients are carried over as they are.
"""

from __future__ import annotations

import io
import os
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from watermark_lab.images.containers.jpeg import APP14, Jpeg, coding_of, parse

if TYPE_CHECKING:
    import jpegio

KEEPS_BLOCKS = find_spec("jpegio") is not None  # It has no wheel for ARM on Linux or Windows.

_BLOCK = 8
_YCBCR, _CMYK, _YCCK = 3, 4, 5  # libjpeg's colour spaces
_TO_YCBCR = np.array(
    [[0.299, 0.587, 0.114, 0], [-0.168736, -0.331264, 0.5, 128], [0.5, -0.418688, -0.081312, 128]], np.float32
)
_DCT = cv2.dct(np.eye(_BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS).T


def recoded(source: Jpeg, samples: np.ndarray, changed_bits: np.ndarray) -> Jpeg:
    """`source` with new `samples`, as it stores them, where the packed `changed_bits` are set."""
    if not KEEPS_BLOCKS:
        return _recoded_whole(source, samples)
    import jpegio

    with tempfile.TemporaryDirectory(dir=_ascii_folder()) as folder:
        old, new = Path(folder, "old.jpg"), Path(folder, "new.jpg")  # Overwriting one file would wait for the disk.
        old.write_bytes(source.tobytes())
        jpeg = jpegio.read(os.fspath(old))
        _encode_changes(jpeg, samples, changed_bits)
        jpeg.optimize_coding = True  # the source's Huffman tables may lack a code that the new blocks need
        jpeg.write(os.fspath(new))
        del jpeg  # the largest thing in memory
        return Jpeg(source.metadata, [coding_of(new.read_bytes())])


def _ascii_folder() -> str | None:
    """jpegio only takes paths, and on Windows only ASCII ones. The temporary folder there has the user's name in it."""
    return None if tempfile.gettempdir().isascii() else os.environ.get("PROGRAMDATA")


def _recoded_whole(source: Jpeg, samples: np.ndarray) -> Jpeg:
    old, encoded = JpegImagePlugin.JpegImageFile(io.BytesIO(source.tobytes())), io.BytesIO()
    coding = {"qtables": old.quantization, "subsampling": JpegImagePlugin.get_sampling(old), "optimize": True}
    Image.frombytes(old.mode, old.size, samples.tobytes()).save(encoded, "JPEG", **coding)
    new, _ = parse(encoded.getvalue())
    # Adobe's segment says which colour space the coding uses.
    metadata = [one for one in source.metadata if one.marker != APP14]
    return Jpeg(metadata + [one for one in new.metadata if one.marker == APP14], new.coding)


def _encode_changes(jpeg: jpegio.DecompressedJpeg, samples: np.ndarray, changed_bits: np.ndarray) -> None:
    unit_height, unit_width = _BLOCK * jpeg.max_v_samp_factor, _BLOCK * jpeg.max_h_samp_factor
    for row, top in enumerate(range(0, len(samples), unit_height)):
        changed_band = np.unpackbits(changed_bits[top : top + unit_height], axis=1, count=samples.shape[1])
        if not changed_band.any():
            continue
        padding = [(0, unit_height - len(changed_band)), (0, -samples.shape[1] % unit_width)]
        planes = _components(np.pad(samples[top : top + unit_height], [*padding, (0, 0)], "edge"), jpeg)
        changed_band = np.pad(changed_band, padding).astype(np.float32)
        for index, (component, coefficients) in enumerate(zip(jpeg.comp_info, jpeg.coef_arrays, strict=True)):
            height = _BLOCK * component.v_samp_factor
            size = planes.shape[1] * component.h_samp_factor // jpeg.max_h_samp_factor, height
            _encode_changed_blocks(
                coefficients[row * height : (row + 1) * height],
                cv2.resize(planes[..., index], size, interpolation=cv2.INTER_AREA),
                cv2.resize(changed_band, size, interpolation=cv2.INTER_AREA),
                jpeg.quant_tables[component.quant_tbl_no],
            )


def _components(samples: np.ndarray, jpeg: jpegio.DecompressedJpeg) -> np.ndarray:
    """Samples in the colour space that the file stores. Adobe's CMYK is stored inverted."""
    planes = samples.astype(np.float32)
    if jpeg.jpeg_color_space == _YCBCR:
        return cv2.transform(planes, _TO_YCBCR)
    if jpeg.jpeg_color_space == _YCCK:
        return np.dstack([cv2.transform(planes[..., :3], _TO_YCBCR), 255 - planes[..., 3]])
    return 255 - planes if jpeg.jpeg_color_space == _CMYK else planes


def _encode_changed_blocks(coefficients: np.ndarray, plane: np.ndarray, changed: np.ndarray, steps: np.ndarray) -> None:
    height, width = coefficients.shape  # without the blocks that only pad the last unit

    def blocks(values: np.ndarray) -> np.ndarray:
        return values[:height, :width].reshape(height // _BLOCK, _BLOCK, width // _BLOCK, _BLOCK).swapaxes(1, 2)

    due = blocks(changed).any(axis=(2, 3))
    blocks(coefficients)[due] = np.round(_DCT @ (blocks(plane)[due] - 128) @ _DCT.T / steps)
