"""Building a job's LightningModule and DataModule from its config."""

import inspect
import sys
from pathlib import Path
from typing import Any

from pytorch_lightning import seed_everything
from torch import Tensor, nn

from watermark_lab.datasets.pairs import PairedSource
from watermark_lab.errors import InputError
from watermark_lab.nn.user_models import import_models, import_targets
from watermark_lab.nn.weights import Spec, load_state, read_weights, without_download
from watermark_lab.sampling import SPLITS
from watermark_lab.suite.checks import Config, named_entries, overridden_keys, refuse_unused
from watermark_lab.suite.hardware import loader_workers
from watermark_lab.suite.targets import as_input_errors, build, factory, parameter_names, target_of
from watermark_lab.training.checkpoints import read_checkpoint
from watermark_lab.training.datamodule import TaskDataModule
from watermark_lab.training.module import TaskModule
from watermark_lab.training.terms import Comparison, Term

_OPTIMIZERS = {"adamw": "torch.optim.AdamW", "muon": "watermark_lab.training.muon.Muon"}
# The keys of `task:` that the suite or its configs read. The others go to the module and the data module, by name.
_SUITE_KEYS = {
    *("name", "module", "datamodule", "criterion", "data_packages"),
    *("monitor", "headline", "default_steps", "default_samples", "matte_weights"),
}


def assemble(config: Config) -> tuple[TaskModule, TaskDataModule]:
    """The job's module and data module, seeded, and holding the stored model if `weights` or `ckpt_path` names one."""
    _import_user_code(config)
    seed_everything(config["seed"], verbose=False)
    task = config["task"]
    with as_input_errors("task"):
        module_class, data_class = (target_of({"_target_": task[key]}) for key in ("module", "datamodule"))
    read = _SUITE_KEYS | parameter_names(module_class) | parameter_names(data_class)
    refuse_unused("task", task, read, config["job"]["interpolated"])

    spec, state = _model(config)
    source = _source(config)  # before any download, since it is the likelier to be wrong
    with as_input_errors("task"):
        parts = _training_parts(config)
        # Again, since a loss may have drawn weights of its own, and an ablation's networks must start alike.
        seed_everything(config["seed"], verbose=False)
        module: TaskModule = _construct(module_class, task, model=spec, **parts)
        loader = config["loader"] | {"workers": loader_workers(config), "seed": config["seed"]}
        data = _construct(data_class, task | module.data_options(), source=source, **loader)
    if state is not None:
        load_state(module.network, state, config["ckpt_path"] or config["weights"])
    return module, data


def _import_user_code(config: Config) -> None:
    folders = [str(Path.cwd()), *config["job"]["config_dirs"]]
    sys.path += [folder for folder in folders if folder not in sys.path]
    for module in config["imports"] or ():
        import_models(module)
    import_targets(config["model"])


def _construct(cls: type, task: Config, **passed: Any) -> Any:
    return cls(**{key: task[key] for key in parameter_names(cls) & task.keys() - _SUITE_KEYS} | passed)


def _model(config: Config) -> tuple[Spec, dict[str, Tensor] | None]:
    """A stored model brings its own spec."""
    if not (stored := config["ckpt_path"] or config["weights"]):
        return config["model"], None
    task = config["task"]["name"]
    spec, state = read_checkpoint(task, Path(stored)) if config["ckpt_path"] else read_weights(task, stored)
    chosen = any(key.partition(".")[0] == "model" for key in overridden_keys(config["job"]["overrides"]))
    if chosen and without_download(spec) != without_download(config["model"]):
        raise InputError(f"{stored} holds another model than the one asked for: {spec}")
    return without_download(spec), state


def _source(config: Config) -> Any:
    """A target with a `split` parameter is a plain PyTorch dataset, of which each split gets one."""
    entry = dict(config["data"])
    with as_input_errors("data", (Exception,)):  # A dataset fails in its own ways, mostly on a path.
        parameters = parameter_names(target := target_of(entry))
        if entry["_target_"].startswith("watermark_lab."):  # These let pass the keys that only feed their parts.
            refuse_unused("data", entry, {"_target_", *parameters}, config["job"]["interpolated"])
        if "split" in parameters:
            sizes = entry.pop("sizes", None)
            train, val, test = (build(entry, split=split) for split in SPLITS)
            return PairedSource(train, val, test, sizes)
        if hasattr(target, "__getitem__"):
            raise InputError(f"{entry['_target_']} needs a parameter `split`, which is given train, val or test")
        return build(entry)


def _training_parts(config: Config) -> dict[str, Any]:
    parts: dict[str, Any] = {"monitor": config["task"]["monitor"]["metric"]}
    with as_input_errors("optim"):
        options = {key: value for key, value in config["optim"].items() if key not in ("method", "schedule")}
        options["_target_"] = options.get("_target_") or _OPTIMIZERS[config["optim"].get("method") or "adamw"]
        parts["optimizer"] = factory(options)
        trial = parts["optimizer"]([nn.Parameter(Tensor(2, 2))])  # so that a wrong key fails now, in one line
    with as_input_errors("scheduler"):
        parts["scheduler"] = factory(config["scheduler"]) if config.get("scheduler") else None
        if parts["scheduler"]:
            parts["scheduler"](trial)
    with as_input_errors("metrics"):
        parts["metrics"] = {name: _comparison(entry) for name, entry in named_entries(config.get("metrics")).items()}
    if config["train"] and config.get("loss"):  # Testing computes no loss, so it needs no download for one.
        with as_input_errors("loss"):
            parts["criterion"] = _criterion(config["task"]["criterion"], config["loss"])
    return parts


def _criterion(target: str, loss: Config) -> nn.Module:
    """The task's own terms have numbers for keys, and the user's have entries with a `_target_`."""
    entries = named_entries(loss)
    own = {"l1": 0.0} if "_target_" in loss else {key: loss[key] for key in loss.keys() - entries.keys()}
    return build({"_target_": target, **own}, terms={name: _term(entry) for name, entry in entries.items()})


def _term(entry: Config) -> Term:
    options = dict(entry)
    # torch's losses mean something else by `weight`.
    weighs_itself = "weight" in parameter_names(target_of(entry)) and not entry["_target_"].startswith("torch.")
    weight = 1.0 if weighs_itself else float(options.pop("weight", 1.0))
    return Term(_comparison(options), weight)


def _comparison(entry: Config) -> Comparison:
    """A class is built from the entry's keys, and a function gets them with every call."""
    if inspect.isclass(target_of(entry)):
        return build(entry)
    inspect.signature(function := factory(entry))  # refuses keys that it does not take
    return function
