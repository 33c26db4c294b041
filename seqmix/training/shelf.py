"""What the members of a sweep can share is made once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from seqmix.config.data import InMemoryConfig
from seqmix.config.section import Section

T = TypeVar("T")


class Shelf:
    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}

    def once(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`. Settings count by their value, and data by its identity."""
        key = function, _key(arguments)
        if key not in self._kept:
            # Keeping the arguments keeps their ids from being used again.
            self._kept[key] = function(*arguments), arguments
        return self._kept[key][0]

    def first_of(self, digest: str, value: T) -> T:
        """One object for all the values that have this digest."""
        return self._kept.setdefault(digest, value)


def _key(value: Any) -> Hashable:
    if isinstance(value, InMemoryConfig):
        return id(value.source), id(value.target)
    if isinstance(value, Section):
        return tuple(_key(tuple(x) if isinstance(x, list) else x) for _, x in value)
    if type(value) is tuple:
        return tuple(map(_key, value))
    return value if isinstance(value, str | int | float | None) else ("id", id(value))
