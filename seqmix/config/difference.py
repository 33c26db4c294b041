"""What has changed between the config of a run and the one that it is resumed with."""

from collections.abc import Iterator
from typing import Any

from seqmix.config.schema import Config

# Files count by their content, not by where they are; the last setting changes no result.
_FREE: Any = {"data": {"train", "valid", "test"}, "start_from": True, "updates_per_call": True}


def differences(before: Config, now: Config) -> list[str]:
    """One line for each changed setting. Further stages at the end are no change."""
    if len(now.stages) < len(before.stages):
        return [f"stages: was {len(before.stages)} of them, now {len(now.stages)}"]
    now = now.model_copy(update={"stages": now.stages[: len(before.stages)]})
    old, new = (dict(_leaves(config.model_dump(exclude=_FREE))) for config in (before, now))
    return [
        f"{key}: was {old[key]}, now {new[key]}"
        for key in old
        if new.get(key, old[key]) != old[key]
    ]


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(child, f"{path}.{key}")
    else:
        yield path.removeprefix("."), value
