"""Changing one value of a config that has not been checked yet, by its dotted key."""

from collections.abc import Mapping, Sequence
from typing import Any

from seqmix.config.section import Section
from seqmix.errors import SeqmixError

# Overriding one of these replaces its alternative.
_ALTERNATIVE = {
    "epochs": "steps",
    "steps": "epochs",
    "batch_size": "batch_tokens",
    "batch_tokens": "batch_size",
}


def with_value(values: Any, dotted: str, value: Any) -> Any:
    """Only the sections on the way to the key are copied. The rest is shared with `values`."""

    def replace(section: Any, keys: Sequence[str]) -> Any:
        if not keys:
            return value
        section = opened(section)
        place = _place(section, keys[0], dotted)
        section[place] = replace(section[place], keys[1:])
        if len(keys) == 1 and place in _ALTERNATIVE and value is not None:
            section.pop(_ALTERNATIVE[keys[0]], None)
        if len(keys) == 1 and value is None and dotted == f"sweep.arms.{place}":
            del section[place]  # in a file, an arm of null is one without overrides
        return section

    return replace(values, _keys(dotted))


def covers(key: str, other: str) -> bool:
    """Whether setting `key` wipes out what `other` has set."""
    parent, dot, last = key.rpartition(".")
    return f"{other}.".startswith(f"{key}.") or other == f"{parent}{dot}{_ALTERNATIVE.get(last)}"


def opened(section: Any) -> Any:
    """A copy that can be changed."""
    if isinstance(section, Section):
        return {key: value for key, value in section if key in section.model_fields_set}
    if section is None or isinstance(section, Mapping):
        return dict(section or {})
    return list(section) if type(section) in (list, tuple) else section


def _keys(dotted: str) -> list[str]:
    """The keys of a sweep and of its arms are dotted themselves."""
    match dotted.split("."):
        case ["sweep", "arms", name, "sweep", *rest] if rest:
            return ["sweep", "arms", name, "sweep", ".".join(rest)]
        case ["sweep", "arms", name, *rest] if rest:
            return ["sweep", "arms", name, ".".join(rest)]
        case ["sweep", first, *rest] if first != "arms":
            return ["sweep", ".".join([first, *rest])]
    return dotted.split(".")


def _place(section: Any, key: str, dotted: str) -> str | int:
    """Where `key` is in a dict or a list. A new key, or the index past the end, is added."""
    if isinstance(section, dict):
        section.setdefault(key, None)
        return key
    if not isinstance(section, list):
        raise SeqmixError(f"{dotted}: {section!r} has no key '{key}'.")
    if not key.isdecimal() or int(key) > len(section):
        raise SeqmixError(f"{dotted}: '{key}' should be an index from 0 to {len(section)}.")
    if int(key) == len(section):
        section.append(None)
    return int(key)
