"""Names for the members of a sweep, from their keys and values."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


def short_keys(keys: Sequence[str]) -> dict[str, str]:
    """For each dotted key, its shortest ending that no other has."""

    def endings(key: str) -> list[str]:
        parts = key.split(".")
        starts = [i for i, part in enumerate(parts) if part != "kind" or i == 0]
        return [".".join(parts[i:]) for i in reversed(starts)]

    uses = Counter(ending for key in set(keys) for ending in endings(key))
    return {key: next((x for x in endings(key) if uses[x] == 1), key) for key in keys}


def member_name(arm: str | None, settings: dict[str, Any], short: dict[str, str]) -> str:
    return ",".join(filter(None, [arm, *(f"{short[key]}={x}" for key, x in settings.items())]))


def label(value: Any, home: str = "") -> Any:
    """Paths are shown from `home`, so that moving a project renames nothing."""
    if isinstance(value, Mapping):
        pairs = (f"{label(key, home)}: {label(x, home)}" for key, x in value.items())
        return f"{{{', '.join(pairs)}}}"
    if type(value) in (list, tuple):
        return f"[{', '.join(str(label(x, home)) for x in value)}]"
    if isinstance(value, str | Path):
        return str(value).removeprefix(home)
    if isinstance(value, bool | None):
        return json.dumps(value)
    if isinstance(value, int | float):
        return value
    return getattr(value, "__name__", type(value).__name__)
