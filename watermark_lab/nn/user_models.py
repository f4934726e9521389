"""Networks whose code lies outside this package.

Their spec names a class or function in `_target_`. A weights file carries that spec and may come from anyone, so it
never decides what is imported: the user names the module, or has installed it as an entry point.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from torch import Tensor, nn

from watermark_lab.errors import InputError

ENTRY_POINT_GROUP = "watermark_lab.models"
_OWN_MODELS = tuple(f"watermark_lab.{task}.models" for task in ("detection", "removal", "retrieval"))
_allowed: set[str] = set()


def import_models(module: str) -> None:
    """Import a module, given by name or as a `.py` file, and let stored weights build the networks that it defines."""
    path = Path(module)
    name, folder = (path.stem, path.parent) if path.suffix == ".py" else (module, Path())
    if (place := str(folder.resolve())) not in sys.path:
        sys.path.append(place)
    try:
        import_module(name)
    except (ImportError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"cannot import {module}: {error}") from error
    _allowed.add(name)


def import_targets(spec: Mapping[str, Any]) -> None:
    """For a spec that the user wrote, and so has named the modules of."""
    for target in _targets(spec):
        if (module := target.rpartition(".")[0] or target) != "torch.nn":
            import_models(module)


def build_user_network(spec: Mapping[str, Any]) -> nn.Module:
    network = _instantiate(spec)
    if not isinstance(network, nn.Module) or next(network.parameters(), None) is None:
        raise InputError(f"{spec['_target_']} must give a torch.nn.Module with parameters")
    return with_contiguous_inputs(network)


def with_contiguous_inputs(network: nn.Module) -> nn.Module:
    """The package's batches are channels-last, on which a network's `view` would fail."""
    network.register_forward_pre_hook(_contiguous)
    return network


def _contiguous(_network: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(value.contiguous() if isinstance(value, Tensor) else value for value in inputs)


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, Mapping):
        yield from [str(node["_target_"])] if "_target_" in node else []
        node = list(node.values())
    if isinstance(node, list):
        for item in node:
            yield from _targets(item)


def _instantiate(node: Any) -> Any:
    """As Hydra's `instantiate`, which would call whatever a file names."""
    if isinstance(node, list):
        return [_instantiate(item) for item in node]
    if not isinstance(node, Mapping):
        return node
    arguments = {key: _instantiate(value) for key, value in node.items() if key not in ("_target_", "_partial_")}
    if "_target_" not in node:
        return arguments
    build = partial(_resolve(str(node["_target_"])), **arguments)
    return build if node.get("_partial_") else build()


def _resolve(target: str) -> Callable[..., Any]:
    module, _, name = target.rpartition(".")
    if module == "torch.nn":  # Its layers may be arguments, but not its functions.
        found = getattr(nn, name, None)
        if isinstance(found, type) and issubclass(found, nn.Module):
            return found
        raise InputError(f"{target} is not a layer")
    allowed = {*_OWN_MODELS, *_allowed, *(point.module for point in entry_points(group=ENTRY_POINT_GROUP))}
    if not any(_is_within(module, package) for package in allowed):
        raise InputError(
            f"this model is {target!r}, and weights never import code. If you trust that module, name it: "
            f"--import {module} for a tool, imports=[{module}] for the suite, "
            f"or watermark_lab.import_models({module!r}) in Python"
        )
    try:
        found = resolve_name(f"{module}:{name}")
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot find the model {target!r}: {error}") from error
    # What the module merely imports, such as `os.system`, is not the user's model.
    if not (callable(found) and _is_within(getattr(found, "__module__", None) or "", module.partition(".")[0])):
        raise InputError(f"{target!r} is not a class or function that {module} defines")
    if _is_within(module, "watermark_lab") and not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(f"{target!r} is not a network")
    return found


def _is_within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")
