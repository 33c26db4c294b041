"""What has changed between the config of a run and the one that it is resumed with."""

from collections.abc import Iterator
from typing import Any

from seqmix.config.schema import Config

# Files count by their content, not by where they are. The last two change only the rounding.
_FREE: Any = {
    "data": {"train", "valid", "test"},
    "start_from": True,
    "updates_per_call": True,
    "hardware": True,
}


def settings(config: Config, stages: int | None = None) -> dict[str, Any]:
    """By dotted key, all that decides the result of the first `stages` stages but for the data."""
    config = config.model_copy(update={"stages": config.stages[:stages]})
    return dict(_leaves(config.model_dump(exclude=_FREE)))


def differences(before: Config, now: Config) -> list[str]:
    """One line for each changed setting. Further stages at the end are no change."""
    if len(now.stages) < len(before.stages):
        return [f"stages: was {len(before.stages)} of them, now {len(now.stages)}"]
    old, new = settings(before), settings(now, len(before.stages))
    changed = [key for key in old | new if old.get(key, "unset") != new.get(key, "unset")]
    # Where the kind has changed, so have the keys beside it, which is no further news.
    kinds = tuple(key.removesuffix("kind") for key in changed if key.endswith(".kind"))
    return [
        f"{key}: was {old.get(key, 'unset')}, now {new.get(key, 'unset')}"
        for key in changed
        if key.endswith(".kind") or not key.startswith(kinds)
    ]


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list | tuple):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(child, f"{path}.{key}")
    else:
        yield path.removeprefix("."), value
