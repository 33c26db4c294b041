"""The base of every part of the config, and plain words for what pydantic finds wrong."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError


def suggestion(word: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    if close := get_close_matches(str(word), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}."


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                context = {"key": key, "hint": suggestion(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key. {hint}", context)
        return values


def explain(error: ValidationError) -> str:
    return "\n".join(map(_explain_one, error.errors()))


def _explain_one(error: ErrorDetails) -> str:
    context, path = error.get("ctx", {}), error["loc"]
    # After the key of a choice between sections, pydantic adds the kind that was chosen.
    keys = [key for i, key in enumerate(path) if not i or path[i - 1] not in _CHOICES]
    match error["type"]:
        case "unknown_key":
            keys, message = [*keys, context["key"]], error["msg"]
        case "missing":
            message = "this key is required."
        case "union_tag_not_found":
            keys, message = [*keys, "kind"], "this key is required."
        case "union_tag_invalid":
            kinds = context["expected_tags"].replace("'", "").split(", ")
            keys = [*keys, "kind"]
            message = f"there is no '{context['tag']}'. {suggestion(context['tag'], kinds)}"
        case "value_error":
            message = str(context["error"])
        case "model_type" | "model_attributes_type":
            message = f"expected keys and values, not {error['input']!r}."
        case _:
            message = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}."
    return f"{'.'.join(map(str, keys))}: {message}".removeprefix(": ")


_CHOICES = ("objective", "optimizer")
