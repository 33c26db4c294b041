"""From a YAML file or a dict, and `dotted.key=value` overrides, to a checked config."""

import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from seqmix.config.data import anchor
from seqmix.config.overrides import with_value
from seqmix.config.schema import Config, default_stages
from seqmix.config.section import explain
from seqmix.errors import SeqmixError
from seqmix.opening import decode, open_bytes

ConfigLike = Config | Mapping[str, Any] | str | Path

_FOR_A_SWEEP = ("sweep", "slurm")


def as_config(config: ConfigLike) -> Config:
    return read_config(Path(config)) if isinstance(config, str | Path) else check(config, "config")


def read_config(path: Path, overrides: Iterable[str] = ()) -> Config:
    return check(read_values(path, overrides), str(path))


def read_values(path: Path, overrides: Iterable[str] = ()) -> dict[str, Any]:
    """Paths in the file are relative to it; paths in overrides, to the working directory."""
    with open_bytes(path) as file:
        text = decode(file.read(), str(path))
    stream = io.StringIO(_with_plain_spaces(text, path))
    stream.name = str(path)  # for PyYAML's messages
    values = _parse(stream, str(path))
    if not isinstance(values, dict):
        raise SeqmixError(f"{path}: expected keys and values, such as `data: {{train: ...}}`.")
    values = overridden(_with_anchors(values, path.parent), overrides)
    _refuse_listed_sources(values.get("data"), path)
    return values


def _with_plain_spaces(text: str, path: Path) -> str:
    """To PyYAML a tab is an error, a no-break space is a letter, and U+2028 ends a line."""
    if found := re.search(r"(?m)^ *\t[ \t]*[^\s#]", text):
        line = text.count("\n", 0, found.start()) + 1
        raise SeqmixError(f"{path}, line {line}: YAML is indented with spaces, not tabs.")
    return re.sub(r"[^\S\r\n]", " ", text)


def overridden(values: dict[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    values = {"stages": default_stages()} | values
    for override in overrides:
        dotted, equals, text = override.partition("=")
        if not equals:
            raise SeqmixError(f"'{override}' is not an override. Write dotted.key=value.")
        values = with_value(values, dotted, _parse(text, f"The value of {dotted}"))
    return values


def _refuse_listed_sources(data: Any, path: Path) -> None:
    """In Python a list holds the sentences themselves, but here it would hold names of files."""
    for name, split in data.items() if isinstance(data, dict) else ():
        if isinstance(split, dict) and isinstance(split.get("source"), list | dict):
            raise SeqmixError(f"{path}: data.{name}.source: expected the path of one file.")


def check(values: Any, name: str) -> Config:
    if isinstance(values, Mapping):
        values = {key: value for key, value in values.items() if key not in _FOR_A_SWEEP}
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
        # The trip through JSON turns YAML's dates and numeric keys into text.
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
    match _in_a_run(keys):
        case ("data", _, "source" | "target" | "file") | ("start_from",):
            return anchor(value, folder)
        case () | ("model",) | (*_, "kind" | "reward" | "metric") if ".py:" in str(value):
            return anchor(value, folder)
    return value


def _in_a_run(keys: tuple[str, ...]) -> tuple[str, ...]:
    """The place in a member's config that a place under `sweep` stands for."""
    match keys:
        case ("sweep", "arms", _, *rest) | ("sweep", *rest):
            return _in_a_run(tuple(".".join(rest).split(".")))
    return keys
