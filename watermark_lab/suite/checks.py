"""What can be found wrong with a config in an instant, before any job starts."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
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


def _is_list_of(holds: Callable[[Any], bool], length: int | None = None) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(holds, value)) and length in (None, len(value))


_COUNT = ("a whole number above 0", _is_whole(1))
_POSITIVE = ("a number above 0", lambda value: _is_number(value) and value > 0)
_WEIGHT = ("a number of 0 or more", lambda value: _is_number(value) and value >= 0)
_SHARE = ("a share from 0 to 1", lambda value: _is_number(value) and 0 <= value <= 1)
_PATH = ("a path that exists", _exists)
_CROP = ("[height, width]", _is_list_of(_is_whole(16), 2))
_NAMES = ("a list of names, such as [a,b]", _is_list_of(lambda value: isinstance(value, str)))
# A key that is absent or null is not checked.
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "seed": ("a whole number of 0 or more", _is_whole(0)),
    "train": ("true or false", lambda value: isinstance(value, bool)),
    "ckpt_path": _PATH,
    "weights": _PATH,
    "imports": _NAMES,
    "compile": ("true or false", lambda value: isinstance(value, bool)),
    "checkpoint_seconds": _POSITIVE,
    "cluster.nodes": _COUNT,
    "cluster.gpus": ("a whole number of 0 or more", _is_whole(0)),
    "cluster.cpus": _COUNT,
    "cluster.memory_gb": _COUNT,
    "cluster.minutes": _COUNT,
    "logger.tags": ("a list, such as [a,b]", lambda value: isinstance(value, list)),
    "optim.schedule": ("a list of [share of the budget, share of lr]", _is_list_of(_is_list_of(_is_number, 2))),
    "optim.method": ("adamw or muon", lambda value: value in ("adamw", "muon")),
    "optim.lr": _POSITIVE,
    "optim.weight_decay": _WEIGHT,
    "loader.batch_size": _COUNT,
    "loader.steps_per_epoch": _COUNT,
    "loader.workers": ("auto or a whole number", lambda value: value == "auto" or _is_whole(0)(value)),
    "loss.l1": _WEIGHT,
    "loss.alpha": _WEIGHT,
    "trainer.max_steps": _COUNT,
    "trainer.max_epochs": _COUNT,
    "trainer.max_time": ("DD:HH:MM:SS", lambda value: [part.isdigit() for part in str(value).split(":")] == [True] * 4),
    "trainer.val_check_interval": _COUNT,
    "data.recipe.restage": _SHARE,
    "data.sizes.val": _COUNT,
    "data.sizes.test": _COUNT,
    "task.detector": _PATH,
    "task.headline": _NAMES,
    "task.monitor.mode": ("min or max", lambda value: value in ("min", "max")),
    "task.default_steps": _COUNT,
    "task.default_samples": _COUNT,
    "task.crops_per_photo": _COUNT,
    "task.false_alarms": _SHARE,
    "task.blind_side": ("a whole number from 32", _is_whole(32)),
    "task.lpips": ("true or false", lambda value: isinstance(value, bool)),
    "task.save_pictures": ("true, false or a number", lambda value: isinstance(value, int) and value >= 0),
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
# The keys that the suite itself reads. All others go to a constructor, which refuses what it does not know.
_READ_KEYS = {
    "": {
        *("task", "model", "data", "loss", "metrics", "optim", "scheduler", "loader", "trainer", "callbacks", "logger"),
        *("seed", "train", "ckpt_path", "weights", "imports", "checkpoint_seconds", "compile", "cluster"),
    },
    "cluster": {"nodes", "gpus", "cpus", "memory_gb", "minutes", "partition", "account"},
    "loader": {"batch_size", "workers", "steps_per_epoch"},
    "task.monitor": {"metric", "mode"},
    "data.sizes": {"val", "test"},
}
_MODEL_SIZES = ("width", "channels", "working_side", "anchors", "regions", "stride")
_HINTS = {
    "experiment": "an experiment's file must start with the line `# @package _global_`",
    "optim.scheduler": "choose one with scheduler=NAME",
}


def lookup(config: Config, key: str) -> Any:
    return reduce(lambda node, part: node.get(part) if isinstance(node, dict) else None, key.split("."), config)  # type: ignore[arg-type, return-value]


def named_entries(node: Config | None) -> dict[str, Config]:
    """The `NAME: {_target_: …}` entries of a group. A YAML that is just one of them is named after its target."""
    if node and "_target_" in node:
        return {str(node["_target_"]).rpartition(".")[2]: node}
    return {name: entry for name, entry in (node or {}).items() if isinstance(entry, dict)}


def interpolated_keys(unresolved: object) -> list[str]:
    """The keys that others take their value from."""
    return sorted(set(re.findall(r"\$\{(?:oc\.select:)?([\w.]*\w)", str(unresolved))))


def overridden_keys(overrides: Sequence[str]) -> set[str]:
    return {word.lstrip("+~").partition("=")[0] for word in overrides}


def refuse_unused(node: str, keys: Iterable[str], read: Collection[str], interpolated: Sequence[str]) -> None:
    for name in keys:
        key = f"{node}.{name}".lstrip(".")
        uses = (f"{other}.".startswith((f"{key}.", f".{name}.")) for other in interpolated)
        if name not in read and not any(uses):
            raise InputError(f"{key} would have no effect: {_HINTS.get(key, 'nothing in this job reads it')}")


def check_choices(config: DictConfig) -> None:
    """That the groups suit each other. This comes first, since otherwise their interpolations fail obscurely."""
    if "experiment" in config:
        refuse_unused("", ["experiment"], (), ())
    task = config["task"]["name"]
    for group in ("task", "model", "data", "optim", "loader", "trainer", "logger", "callbacks"):
        if not isinstance(config.get(group), DictConfig):
            raise InputError(f"{group} must be a group of keys, not {config.get(group)!r}")
    if "_target_" not in config["model"]:
        if "family" not in config["model"]:
            raise InputError("the model's YAML needs a _target_, such as my_module.MyNetwork")
        family = config["model"]["family"]
        if family not in {path.stem for path in (Path(__file__).parents[1] / task / "models").iterdir()}:
            raise InputError(f"the model {family} is not one for task={task}; a model of your own needs a _target_")
    if not (source := config["data"].get("_target_")):
        raise InputError("the data's YAML needs a _target_, such as my_module.MyDataset")
    if source.startswith("watermark_lab.") and not source.startswith(tuple(config["task"]["data_packages"])):
        raise InputError(f"that choice of data= is not one for task={task}")
    if "loss" in config and "criterion" not in config["task"]:
        raise InputError(f"task={task} has no choice of loss: each of its models brings its own")
    if OmegaConf.is_missing(config.data, "root"):
        raise InputError("that choice of data= needs data.root=FOLDER")


def check_keys(config: Config, interpolated: Sequence[str], overrides: Sequence[str]) -> None:
    """That every key takes effect."""
    for node, read in _READ_KEYS.items():
        refuse_unused(node, (lookup(config, node) if node else config) or (), read, interpolated)
    for group in ("callbacks", "metrics"):
        if not isinstance(entries := config.get(group) or {}, dict):
            raise InputError(f"choose {group} with {group}=NAME, or add one with +{group}.NAME._target_=")
        for name, entry in {} if "_target_" in entries and group == "metrics" else entries.items():
            if entry is not None and not (isinstance(entry, dict) and "_target_" in entry):
                raise InputError(f"{group}.{name} must be an entry of the form NAME: {{_target_: …}}")
    given = overridden_keys(overrides)
    refuse_unused("optim", config["optim"].keys() & {"scheduler"}, (), ())
    if "optim.schedule" in given and "schedule" in config["optim"] and "optim.schedule" not in interpolated:
        raise InputError("optim.schedule would have no effect: only scheduler=piecewise follows it")
    if "optim.method" in given and config["optim"].get("_target_"):
        raise InputError("optim.method would have no effect, since optim._target_ names the optimiser")


def check_values(config: Config) -> None:
    for key, (wanted, holds) in _RULES.items():
        if (value := lookup(config, key)) is not None and not holds(value):
            raise InputError(f"{key} must be {wanted}, not {value!r}")
    if "family" in config["model"]:
        for key, value in config["model"].items():
            if _is_number(value) and value <= 0 and key in _MODEL_SIZES:
                raise InputError(f"model.{key} must be {_COUNT[0]}, not {value!r}")
    # A user's dataset may mean anything by `root`.
    root = config["data"].get("root") if config["data"]["_target_"].startswith("watermark_lab.") else None
    if root is not None and not config["data"].get("download") and not _exists(root):
        raise InputError(f"data.root does not exist: {Path(str(root)).absolute()}")
    if not (config["task"]["default_steps"] or config["task"].get("default_samples")):
        raise InputError("task.default_steps and task.default_samples cannot both be null")
    if config["ckpt_path"] and config["weights"]:
        raise InputError("give ckpt_path or weights, not both")
    if not (config["train"] or config["ckpt_path"] or config["weights"]):
        raise InputError("train=false needs a model to test: give ckpt_path=FILE or weights=JOB_FOLDER")
