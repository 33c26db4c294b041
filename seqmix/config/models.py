"""The settings of a model."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from seqmix.config.code import names_code
from seqmix.config.section import External, Section, Share, by_kind

Width = Annotated[int, Field(ge=2, le=1_000_000, multiple_of=2)]
Layers = Annotated[int, Field(ge=1, le=64)]


class LstmConfig(Section):
    kind: Literal["lstm"] = "lstm"
    width: Width = 256
    dropout: Share = 0.3
    layers: Layers = 1
    attention: bool = True


class GruConfig(LstmConfig):
    kind: Literal["gru"] = "gru"  # type: ignore[assignment]


class PooledConfig(Section):
    kind: Literal["pooled"] = "pooled"
    width: Width = 256
    dropout: Share = 0.0
    cell: Literal["lstm", "elman"] = "lstm"
    window: Annotated[int, Field(ge=1, le=99)] = 5

    @model_validator(mode="after")
    def _has_a_centred_window(self) -> Self:
        if self.window % 2 == 0:
            raise ValueError("window must be odd, so that it has a middle.")
        return self


class TransformerConfig(Section):
    kind: Literal["transformer"] = "transformer"
    width: Width = 256
    dropout: Share = 0.1
    layers: Layers = 3
    heads: PositiveInt = 4
    expansion: Annotated[int, Field(ge=1, le=16)] = 4

    @model_validator(mode="after")
    def _has_equal_heads(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width, {self.width}, must be a multiple of heads, {self.heads}.")
        return self


class UserModelConfig(External):
    """`file.py:factory`, or a Python value. Its other keys are the factory's arguments."""

    @model_validator(mode="after")
    def _has_a_factory(self) -> Self:
        if hasattr(self.kind, "apply") and not isinstance(self.kind, type):
            raise ValueError("give the module's class, not an instance: seqmix passes the sizes.")
        return self


_Own = LstmConfig | GruConfig | PooledConfig | TransformerConfig


def _is_code(value: Any) -> bool:
    return callable(value) or hasattr(value, "apply") or names_code(value)


def _choose(value: Any) -> Any:
    if _is_code(value):
        value = {"kind": value}
    if isinstance(value, Mapping):
        value = {"kind": "lstm", **value}
        if _is_code(value["kind"]):
            return UserModelConfig.model_validate(value)
    return by_kind(_Own, value, " Or write file.py:Class.")


ModelConfig = Annotated[_Own | UserModelConfig, BeforeValidator(_choose)]
