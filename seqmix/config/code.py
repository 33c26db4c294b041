"""Loading the code that a config names as `file.py:name`."""

import hashlib
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from seqmix.errors import SeqmixError, suggestion
from seqmix.prefixes import DESCRIBED


def names_code(value: Any) -> bool:
    return isinstance(value, str) and ":" in value


def load_code(value: Any, key: str) -> Any:
    """What `file.py:name` stands for. Any other value stands for itself."""
    if not names_code(value):
        return value
    if value.startswith(DESCRIBED):
        raise SeqmixError(f"{key}: '{value}' only describes a run's code. Give the code itself.")
    file, _, name = value.rpartition(":")
    try:
        module = _run_file(file, Path(file).read_bytes())
    except Exception as error:
        raise SeqmixError(f"{key}: cannot load {file}: {type(error).__name__}: {error}") from error
    return look_up(module, name, file, key)


def load_function(value: Any, key: str) -> Any:
    code = load_code(value, key)
    if names_code(value) and not callable(code):
        raise SeqmixError(f"{key}: {value} is not a function or a class.")
    return code


def look_up(owner: Any, dotted: str, home: str, key: str) -> Any:
    for name in dotted.split("."):
        if not hasattr(owner, name):
            public = [name for name in dir(owner) if not name.startswith("_")]
            raise SeqmixError(f"{key}: {home} has no '{dotted}'. {suggestion(name, public)}")
        owner = getattr(owner, name)
    return owner


@cache  # so that the same text gives the same functions, which compile once
def _run_file(file: str, source: bytes) -> ModuleType:
    module = ModuleType(f"seqmix_user_{digest(source)}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec"), vars(module))
    return module


def digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]
