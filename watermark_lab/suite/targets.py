"""Building the objects that a config names in `_target_`, and reporting in one line when it cannot be done."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from watermark_lab.errors import InputError
from watermark_lab.suite.checks import Config

_BUILDING_ERRORS = (InstantiationException, MisconfigurationException, ImportError, TypeError, ValueError)


@contextmanager
def as_input_errors(part: str, kinds: tuple[type[Exception], ...] = _BUILDING_ERRORS) -> Iterator[None]:
    """An object that cannot be built from its config is the config's fault."""
    try:
        yield
    except kinds as error:
        cause: BaseException = error
        while isinstance(cause, InstantiationException) and cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, InputError):
            raise cause from None
        raise InputError(f"wrong {part} config: {' '.join(str(cause).split())}") from error


def build(entry: Config, **passed: Any) -> Any:
    """Hydra's `instantiate`. The `passed` values are objects already, so they reach the target untouched."""
    return factory(entry)(**passed)


def factory(entry: Config) -> Any:
    """The target with its arguments bound, yet to be called."""
    return instantiate(entry, _convert_="all", _partial_=True)


def target_of(entry: Config) -> Any:
    if "_target_" not in entry:
        raise ValueError(f"{entry} needs a _target_")
    return factory({"_target_": entry["_target_"]}).func


def parameter_names(target: Any) -> set[str]:
    """With those of a class's bases, to which it may pass its `**options`."""
    functions = [vars(base).get("__init__") for base in target.__mro__] if inspect.isclass(target) else [target]
    signatures = [inspect.signature(function) for function in functions if inspect.isfunction(function)]
    return {name for signature in signatures for name in signature.parameters}
