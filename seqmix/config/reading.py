"""From a YAML file or a dict, and `dotted.key=value` overrides, to a checked config."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from seqmix.config.data import anchor
from seqmix.config.schema import Config, default_stages
from seqmix.config.section import explain
from seqmix.errors import SeqmixError

ConfigLike = Config | Mapping[str, Any] | str | Path

# Overriding one of these replaces its alternative.
_ALTERNATIVE = {
    "epochs": "steps",
    "steps": "epochs",
    "batch_size": "batch_tokens",
    "batch_tokens": "batch_size",
}


def as_config(config: ConfigLike) -> Config:
    return read_config(Path(config)) if isinstance(config, str | Path) else _check(config, "config")


def read_config(path: Path, overrides: Iterable[str] = ()) -> Config:
    """Paths in the file are relative to it; paths in overrides, to the working directory."""
    try:
        with path.open("rb") as file:
            values = _parse(file, str(path))
    except OSError as error:
        raise SeqmixError(f"Cannot read {path}: {error.strerror}.") from None
    if not isinstance(values, dict):
        raise SeqmixError(f"{path}: expected keys and values, such as `data: {{train: ...}}`.")
    values = _with_anchors(values, path.parent)
    values.setdefault("stages", default_stages())
    for override in overrides:
        _override(values, override)
    _refuse_listed_sources(values.get("data"), path)
    return _check(values, str(path))


def _refuse_listed_sources(data: Any, path: Path) -> None:
    """In Python a list holds the sentences themselves, but here it would hold names of files."""
    for name, split in data.items() if isinstance(data, dict) else ():
        if isinstance(split, dict) and isinstance(split.get("source"), list | dict):
            raise SeqmixError(f"{path}: data.{name}.source: expected the path of one file.")


def _check(values: Any, name: str) -> Config:
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        lines = explain(error).split("\n")
        raise SeqmixError("\n".join(f"{name}: {line}" for line in lines)) from None


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                problem = f"the key '{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return node


# YAML 1.1 takes `3e-4` for text, as it has no decimal point.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), list("-+.0123456789")
)


def _parse(text: Any, name: str) -> Any:
    try:
        # The trip through JSON unshares YAML's aliases, so that an override changes one place.
        return json.loads(json.dumps(yaml.load(text, _Loader), default=str))
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise SeqmixError(f"{name} is not valid YAML: {error}") from None


def _with_anchors(value: Any, folder: Path, keys: tuple[str, ...] = ()) -> Any:
    """Each path made absolute, also in `file.py:name`, which in a weighted sum is a key."""
    if isinstance(value, dict):
        return {
            _with_anchors(key, folder): _with_anchors(child, folder, (*keys, key))
            for key, child in value.items()
        }
    if isinstance(value, list):
        return [_with_anchors(child, folder, keys) for child in value]
    match keys:
        case ("data", _, "source" | "target") | ("start_from",):
            return anchor(value, folder)
        case () | ("model",) | (*_, "kind" | "reward" | "metric") if ".py:" in str(value):
            return anchor(value, folder)
    return value


def _override(values: dict[str, Any], override: str) -> None:
    dotted, equals, text = override.partition("=")
    if not equals:
        raise SeqmixError(f"'{override}' is not an override. Write dotted.key=value.")
    *parents, last = dotted.split(".")
    section: Any = values
    for key in parents:
        place = _place(section, key, dotted)
        if section[place] is None:
            section[place] = {}
        section = section[place]
    section[_place(section, last, dotted)] = _parse(text, f"The value of {dotted}")
    if last in _ALTERNATIVE and section[last] is not None:
        section.pop(_ALTERNATIVE[last], None)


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
