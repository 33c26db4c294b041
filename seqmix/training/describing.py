"""What a run stores in place of a user's code, so that resuming can tell whether it has changed."""

import dis
import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

from seqmix.config import Config
from seqmix.config.code import digest, names_code
from seqmix.config.data import FilesConfig, InMemoryConfig
from seqmix.config.section import Section
from seqmix.prefixes import DESCRIBED

OPAQUE = f"{DESCRIBED}opaque"

_IN_MEMORY = FilesConfig(source=f"{DESCRIBED}memory", target=f"{DESCRIBED}memory")


def describe_config(config: Config, with_ids: bool = False) -> Config:
    """The config with a description for each piece of a user's code, and for data in memory.

    `with_ids` tells all Python objects apart, for as long as this process keeps them.
    """

    def walk(value: Any) -> Any:
        if isinstance(value, InMemoryConfig):
            return _IN_MEMORY
        if isinstance(value, Section):
            code = ("kind", "reward", "metric")
            changes = {key: _describe(x, with_ids) if key in code else walk(x) for key, x in value}
            return value.model_copy(update=changes)
        return [walk(x) for x in value] if isinstance(value, list | tuple) else value

    return walk(config)


def opaque_parts(config: Config) -> list[str]:
    """Which of a described config's optimizers, model and rewards have settings out of sight."""
    parts = {
        "optimizer": [stage.optimizer for stage in config.stages],
        "model": config.model,
        "reward": [config.evaluation, *(stage.objective for stage in config.stages)],
    }
    return [name for name, part in parts.items() if OPAQUE in str(part)]


def _describe(code: Any, with_ids: bool) -> Any:
    if isinstance(code, Mapping):  # a weighted sum, whose functions may be described alike
        described: dict[str, float] = {}
        for term, weight in code.items():
            name = _describe(term, with_ids)
            described[f"{name}#{len(described)}" if name in described else name] = weight
        return described
    if names_code(code):
        file, _, name = code.rpartition(":")
        return f"{DESCRIBED}{Path(file).name}:{name}@{digest(Path(file).read_bytes())}"
    if isinstance(code, str | None):
        return code
    return f"{DESCRIBED}object@{id(code)}" if with_ids else _describe_object(code)


def _describe_object(code: Any) -> str:
    """A function counts by its name and source, unless it has settings that these do not show."""
    if not inspect.isfunction(code) or code.__closure__:
        return OPAQUE
    try:
        source = inspect.getsource(code)
    except OSError:
        return OPAQUE
    # A notebook's `RATE = 0.1` may be read by the function, and changed without touching it.
    outside = {x: code.__globals__[x] for x in _globals(code.__code__) if x in code.__globals__}
    defaults = (*(code.__defaults__ or ()), *(code.__kwdefaults__ or {}).values())
    settings = [x for x in (*outside.values(), *defaults) if not _is_library(x, code.__module__)]
    if not all(isinstance(x, int | float | str | None) for x in settings):
        return OPAQUE
    # The source does not say which of a library's functions a default or an alias stands for.
    aliased = [x for name, x in outside.items() if getattr(x, "__name__", name) != name]
    settings += [f"{x.__module__}.{x.__name__}" for x in (*aliased, *defaults) if callable(x)]
    return f"{DESCRIBED}{code.__qualname__}@{digest((source + repr(settings)).encode())}"


def _globals(code: CodeType) -> Iterator[str]:
    """The names that it reads, also inside its comprehensions and inner functions."""
    yield from (x.argval for x in dis.get_instructions(code) if x.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals(constant)


def _is_library(value: Any, home: str) -> bool:
    is_plain_function = inspect.isfunction(value) and not value.__closure__
    is_imported = (is_plain_function or inspect.isclass(value)) and value.__module__ != home
    return is_imported or inspect.ismodule(value)
