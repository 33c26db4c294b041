"""The base of every part of the config, and plain words for what pydantic finds wrong."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from seqmix.errors import suggestion

MAX_COUNT = 2**31 - 1  # the device counts in 32 bits

Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and cls.model_config["extra"] == "forbid":
            for key in values:
                if key not in cls.model_fields:
                    raise _mistake(key, f"unknown key. {suggestion(key, cls.model_fields)}")
        return values


class External(Section):
    """Code from outside seqmix. The keys that no field claims are its arguments."""

    model_config = ConfigDict(extra="allow")

    kind: Any

    @model_validator(mode="after")
    def _has_plain_arguments(self) -> Self:
        for key, value in (self.model_extra or {}).items():
            if not _is_plain(value):
                raise ValueError(
                    f"{key} must be a number, text, a boolean or a list of these. For anything "
                    "else, write a factory that passes it."
                )
        return self


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str | None)


def hashable(argument: Any) -> Any:
    """A plain argument in the form that a compiled function can take as static."""
    return tuple(map(hashable, argument)) if isinstance(argument, list | tuple) else argument


def by_kind(sections: Any, values: Any, hint: str = "") -> Any:
    """Read `values` as the one of a union of sections that its `kind` names."""
    choices = {section.model_fields["kind"].default: section for section in get_args(sections)}
    if isinstance(values, Section):
        return values
    if not isinstance(values, Mapping):
        raise ValueError(f"expected keys and values, not {values!r}.")
    if "kind" not in values:
        raise _mistake("kind", "this key is required.")
    if (kind := str(values["kind"])) not in choices:
        raise _mistake("kind", f"there is no '{kind}'. {suggestion(kind, choices)}{hint}")
    return choices[kind].model_validate(values)


def _mistake(key: str, message: str) -> PydanticCustomError:
    return PydanticCustomError("at_key", "{message}", {"key": key, "message": message})


def explain(error: ValidationError) -> str:
    return "\n".join(map(_explain_one, error.errors()))


def _explain_one(error: ErrorDetails) -> str:
    context, keys = error.get("ctx", {}), error["loc"]
    match error["type"]:
        case "at_key":
            keys, message = (*keys, context["key"]), context["message"]
        case "missing":
            message = "this key is required."
        case "value_error":
            message = str(context["error"])
        case "model_type":
            message = f"expected keys and values, not {error['input']!r}."
        case _:
            message = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}."
    return f"{'.'.join(map(str, keys))}: {message}".removeprefix(": ")
