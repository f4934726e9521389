"""What can be found wrong with a config in an instant, before any job starts."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from watermark_lab.errors import InputError

Config = dict[str, Any]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_whole(least: int) -> Callable[[Any], bool]:
    return lambda value: type(value) is int and value >= least


def _exists(path: Any) -> bool:
    return path == "shipped" or Path(str(path)).exists()


_COUNT = ("a whole number above 0", _is_whole(1))
_POSITIVE = ("a number above 0", lambda value: _is_number(value) and value > 0)
_WEIGHT = ("a number of 0 or more", lambda value: _is_number(value) and value >= 0)
_SHARE = ("a share from 0 to 1", lambda value: _is_number(value) and 0 <= value <= 1)
_PATH = ("a path that exists", _exists)
_CROP = ("[height, width]", lambda value: isinstance(value, list) and [*map(_is_whole(16), value)] == [True] * 2)
# A key that is absent or null is not checked.
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "seed": ("a whole number of 0 or more", _is_whole(0)),
    "train": ("true or false", lambda value: isinstance(value, bool)),
    "ckpt_path": _PATH,
    "weights": _PATH,
    "optim.method": ("adamw or muon", lambda value: value in ("adamw", "muon")),
    "optim.lr": _POSITIVE,
    "optim.weight_decay": _WEIGHT,
    "loader.batch_size": _COUNT,
    "loader.workers": ("auto or a whole number", lambda value: value == "auto" or _is_whole(0)(value)),
    "loss.l1": _WEIGHT,
    "loss.alpha": _WEIGHT,
    "trainer.max_steps": _COUNT,
    "trainer.max_time": ("DD:HH:MM:SS", lambda value: [part.isdigit() for part in str(value).split(":")] == [True] * 4),
    "trainer.val_check_interval": _COUNT,
    "data.recipe.restage": _SHARE,
    "data.sizes.val": _COUNT,
    "data.sizes.test": _COUNT,
    "task.detector": _PATH,
    "task.headline": ("a list of metrics", lambda value: isinstance(value, list)),
    "task.crops_per_photo": _COUNT,
    "task.false_alarms": _SHARE,
    "task.enlarge": _POSITIVE,
    "task.crop": _CROP,
    "task.large_crop": _CROP,
    "task.iou_thresholds": (
        "a number or a list of numbers between 0 and 1",
        lambda value: (
            bool(value) and all(_is_number(x) and 0 < x < 1 for x in (value if isinstance(value, list) else [value]))
        ),
    ),
}


def lookup(config: Config, key: str) -> Any:
    return reduce(lambda node, part: node.get(part) if isinstance(node, dict) else None, key.split("."), config)  # type: ignore[arg-type, return-value]


def check_choices(config: DictConfig) -> None:
    """That the groups suit each other. This comes first, since otherwise their interpolations fail obscurely."""
    task = config["task"]["name"]
    if config["model"]["family"] not in {path.stem for path in (Path(__file__).parents[1] / task / "models").iterdir()}:
        raise InputError(f"the model {config['model']['family']} is not one for task={task}")
    if not config["data"]["_target_"].startswith(tuple(config["task"]["data_packages"])):
        raise InputError(f"that choice of data= is not one for task={task}")
    if "loss" in config and "loss" not in config["module"]:
        raise InputError(f"task={task} has no choice of loss: each of its models brings its own")
    if OmegaConf.is_missing(config.data, "root"):
        raise InputError("that choice of data= needs data.root=FOLDER")


def check_values(config: Config) -> None:
    for key, (wanted, holds) in _RULES.items():
        if (value := lookup(config, key)) is not None and not holds(value):
            raise InputError(f"{key} must be {wanted}, not {value!r}")
    if (root := lookup(config, "data.root")) is not None and not config["data"].get("download") and not _exists(root):
        raise InputError(f"data.root does not exist: {Path(str(root)).absolute()}")
    if config["ckpt_path"] and config["weights"]:
        raise InputError("give ckpt_path or weights, not both")
    if not (config["train"] or config["ckpt_path"] or config["weights"]):
        raise InputError("train=false needs a model to test: give ckpt_path=FILE or weights=JOB_FOLDER")
