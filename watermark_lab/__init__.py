"""Detect and remove visible watermarks, and read codes embossed on 3D prints."""

import os
from importlib import import_module
from typing import Any

from watermark_lab.errors import InputError

# Importing albumentations asks the network for updates unless this is set first.
os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")
# ONNX Runtime reports its use to Microsoft unless this is.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Each is the function of that name in `watermark_lab.tools.<name>`, imported on first use.
_TOOLS: list[str] = ["audit", "detect", "emboss", "evaluate", "export", "read", "remove", "stamp"]
_MODULES = {name: f"tools.{name}" for name in _TOOLS} | {
    "BatchDetector": "tools.batch_detector",
    "import_models": "nn.user_models",
}

__all__ = ["InputError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
