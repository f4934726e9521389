"""From Hydra's config to a job's: checked, resolved, and made of plain values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from watermark_lab.errors import InputError
from watermark_lab.suite.allocation import check_launcher
from watermark_lab.suite.checks import Config, check_choices, check_keys, check_values, interpolated_keys
from watermark_lab.suite.provenance import with_training

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ and experiments/ inside the package; a checkout, beside it.
ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent
_IMPLIED_GROUPS = ("hydra/", "size/")

OmegaConf.register_new_resolver("if", lambda condition, then, otherwise: then if condition else otherwise, replace=True)


def compose(*overrides: str, config_dir: str | Path | None = None) -> Config:
    """The config of the job `python -m watermark_lab OVERRIDES --config-dir CONFIG_DIR`, for scripts and notebooks."""
    register_experiments(config_dir)
    search = [f"hydra.searchpath=['file://{Path(config_dir).resolve().as_posix()}']"] if config_dir else []
    with hydra.initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        config = hydra.compose("config", [*overrides, *search], return_hydra_config=True)
    return job_config(config, config.hydra)


def register_experiments(config_dir: str | Path | None = None) -> None:
    """Makes the files in `experiments/`, the package's and the user's, the choices of `experiment=`."""
    for folder in [ROOT, Path(config_dir)] if config_dir else [ROOT]:
        for path in folder.glob("experiments/*.yaml"):
            try:
                ConfigStore.instance().store(path.stem, OmegaConf.load(path), group="experiment", package="_global_")
            except (OSError, ValueError, YAMLError) as error:
                raise InputError(f"{path}: {' '.join(str(error).split())}") from error


def job_config(config: DictConfig, hydra_config: Any) -> Config:
    """Adds a `job` entry, which says what the job is called and how it was asked for."""
    overrides = list(hydra_config.overrides.task)
    sources = hydra_config.runtime.config_sources
    config_dirs = [source.path for source in sources if source.schema == "file" and source.provider != "main"]
    _refuse_hidden_files(config_dirs, hydra_config.runtime.choices)
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    interpolated = interpolated_keys(OmegaConf.to_container(own))
    try:
        check_choices(own)
        job = _with_home(cast(Config, OmegaConf.to_container(own, resolve=True, throw_on_missing=True)))
    except OmegaConfBaseException as error:
        raise InputError(str(error).splitlines()[0]) from error
    if "_target_" in job["model"]:  # It replaces the family of a YAML that it builds on.
        job["model"].pop("family", None)
    check_keys(job, interpolated, overrides)
    check_values(job)
    check_launcher(job["trainer"], hydra_config.launcher)
    about: Config = {"name": default_name(job["task"]["name"], job["model"]), "group": None, "varied": {}}
    chosen = hydra_config.runtime.choices.items()
    about["choices"] = {group: name for group, name in chosen if name and not group.startswith(_IMPLIED_GROUPS)}
    about |= {"overrides": overrides, "config_dirs": config_dirs, "interpolated": interpolated}
    return with_training(job | {"job": about})


def default_name(task: str, model: Mapping[str, Any]) -> str:
    return f"{task} {model.get('_target_') or model['family']}"


def _refuse_hidden_files(config_dirs: Sequence[str], choices: DictConfig) -> None:
    """Hydra takes the package's file where a user's has the same name."""
    for group, choice in choices.items():
        ours = ROOT / f"conf/{group!s}/{choice}.yaml"
        for theirs in (Path(folder, f"{group!s}/{choice}.yaml") for folder in config_dirs):
            if ours.is_file() and theirs.is_file() and ours.read_bytes() != theirs.read_bytes():
                raise InputError(f"the package has its own {group!s}={choice}, so {theirs} needs another name")


def _with_home(value: Any) -> Any:
    """A shell leaves `~` as it is in quotes and in lists."""
    if isinstance(value, dict):
        return {key: _with_home(inner) for key, inner in value.items()}
    return str(Path(value).expanduser()) if isinstance(value, str) and value.startswith("~/") else value
