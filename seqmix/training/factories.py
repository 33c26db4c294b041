"""Finding the code that an optimizer's `kind` names, and telling whether it is still the same."""

import hashlib
import inspect
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import optax

from seqmix import optim
from seqmix.config import Config
from seqmix.config.optimizers import OPTAX_PREFIX, is_ready_made
from seqmix.config.section import Section, suggestion
from seqmix.errors import SeqmixError

# A run folder stores a description of a user's code in place of the code.
_DESCRIBED = "python:"
OPAQUE = f"{_DESCRIBED}opaque"


def _chain(links: list[optax.GradientTransformation]) -> optax.GradientTransformation:
    return optax.chain(*links)


def find_factory(kind: Any, key: str) -> Any:
    """The function, or the ready-made transformation, that `kind` stands for."""
    if not isinstance(kind, str):
        return kind
    if kind.startswith(_DESCRIBED):
        raise SeqmixError(
            f"{key}: '{kind}' only describes a run's optimizer. Give the code itself."
        )
    if kind.startswith(OPTAX_PREFIX):
        return _look_up(optax, kind.removeprefix(OPTAX_PREFIX), "optax", key)
    if ":" not in kind:
        return _chain if kind == "chain" else getattr(optim, kind)
    file, _, name = kind.rpartition(":")
    try:
        module = _run_file(file, Path(file).read_bytes())
    except Exception as error:
        raise SeqmixError(f"{key}: cannot load {file}: {type(error).__name__}: {error}") from error
    return _look_up(module, name, file, key)


def _look_up(owner: Any, dotted: str, home: str, key: str) -> Any:
    for name in dotted.split("."):
        if not hasattr(owner, name):
            public = [name for name in dir(owner) if not name.startswith("_")]
            raise SeqmixError(f"{key}: {home} has no '{dotted}'. {suggestion(name, public)}")
        owner = getattr(owner, name)
    if not (callable(owner) or is_ready_made(owner)):
        raise SeqmixError(f"{key}: '{dotted}' in {home} is not an optimizer or a factory of one.")
    return owner


@cache  # so that the same text gives the same functions, which compile once
def _run_file(file: str, source: bytes) -> ModuleType:
    module = ModuleType(f"seqmix_user_{_digest(source)}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec"), vars(module))
    return module


def describe_code(config: Config) -> Config:
    """The config as a run stores it, with each piece of a user's code replaced by a description."""

    def walk(value: Any) -> Any:
        if isinstance(value, Section):
            changes = {key: _describe(x) if key == "kind" else walk(x) for key, x in value}
            return value.model_copy(update=changes)
        return [walk(x) for x in value] if isinstance(value, list | tuple) else value

    return walk(config)


def _describe(kind: Any) -> str:
    """Code counts by its name and source text, unless it holds settings that these do not show."""
    if isinstance(kind, str):
        if ":" not in kind:
            return kind
        file, _, name = kind.rpartition(":")
        return f"{_DESCRIBED}{Path(file).name}:{name}@{_digest(Path(file).read_bytes())}"
    if not inspect.isfunction(kind) or kind.__closure__:
        return OPAQUE
    try:
        source = inspect.getsource(kind)
    except OSError:
        return OPAQUE
    # A notebook's `RATE = 0.1` may be read by the function, and changed without touching it.
    outside = inspect.getclosurevars(kind).globals
    defaults = (*(kind.__defaults__ or ()), *(kind.__kwdefaults__ or {}).values())
    settings = [x for x in (*outside.values(), *defaults) if not _is_library(x, kind.__module__)]
    if not all(isinstance(x, int | float | str | None) for x in settings):
        return OPAQUE
    source += repr(settings)
    return f"{_DESCRIBED}{kind.__qualname__}@{_digest(source.encode())}"


def _is_library(value: Any, home: str) -> bool:
    is_plain_function = inspect.isfunction(value) and not value.__closure__
    is_imported = (is_plain_function or inspect.isclass(value)) and value.__module__ != home
    return is_imported or inspect.ismodule(value)


def _digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]
