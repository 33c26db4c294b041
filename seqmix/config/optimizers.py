"""The settings of an optimizer: a rule, its arguments, and what is wrapped around it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
)

from seqmix.config.code import names_code
from seqmix.config.section import MAX_COUNT, External, Section, Share, by_kind

OPTAX_PREFIX = "optax."


class Wrapping(Section):
    """What any optimizer may have. A subclass's own fields are the arguments of its rule."""

    kind: Any
    warmup_steps: Annotated[int, Field(ge=0, le=MAX_COUNT)] | None = 0
    cooldown: Annotated[float, Field(ge=0, le=1)] = 0.0
    cooldown_shape: Literal["linear", "cosine"] = "linear"
    clip_norm: PositiveFloat | None = None
    weight_decay: NonNegativeFloat | None = None

    def arguments(self) -> dict[str, Any]:
        return {key: x for key, x in self if key not in Wrapping.model_fields}


class SgdConfig(Wrapping):
    kind: Literal["sgd"] = "sgd"
    learning_rate: PositiveFloat


class MomentumConfig(Wrapping):
    kind: Literal["momentum"] = "momentum"
    learning_rate: PositiveFloat
    decay: Share = 0.9
    nesterov: bool = False


class AdagradConfig(Wrapping):
    kind: Literal["adagrad"] = "adagrad"
    learning_rate: PositiveFloat
    eps: NonNegativeFloat = 1e-7


class RmspropConfig(Wrapping):
    kind: Literal["rmsprop"] = "rmsprop"
    learning_rate: PositiveFloat
    decay: Share = 0.9
    eps: NonNegativeFloat = 1e-8


class AdadeltaConfig(Wrapping):
    kind: Literal["adadelta"] = "adadelta"
    learning_rate: PositiveFloat = 1.0
    decay: Share = 0.9
    eps: PositiveFloat = 1e-6


class AdamConfig(Wrapping):
    kind: Literal["adam"] = "adam"
    learning_rate: PositiveFloat
    b1: Share = 0.9
    b2: Share = 0.999
    eps: NonNegativeFloat = 1e-8


class NormalizedConfig(Wrapping):
    kind: Literal["normalized"] = "normalized"
    step_size: PositiveFloat
    direction: "OptimizerConfig | None" = None
    per_tensor: bool = False


class GraftConfig(Wrapping):
    kind: Literal["graft"] = "graft"
    direction: "OptimizerConfig"
    magnitude: "OptimizerConfig"
    per_tensor: bool = True


class ChainConfig(Wrapping):
    kind: Literal["chain"] = "chain"
    links: list["OptimizerConfig"] = Field(min_length=1)


class ExternalConfig(Wrapping, External):
    """`optax.NAME`, `file.py:factory`, or a Python value. Its other keys are checked on loading."""


def is_ready_made(value: Any) -> bool:
    return hasattr(value, "init") and hasattr(value, "update")


_Own = (
    SgdConfig
    | MomentumConfig
    | AdagradConfig
    | RmspropConfig
    | AdadeltaConfig
    | AdamConfig
    | NormalizedConfig
    | GraftConfig
    | ChainConfig
)


def _choose(value: Any) -> Any:
    if is_ready_made(value) or callable(value):
        value = {"kind": value}
    kind = value.get("kind") if isinstance(value, Mapping) else None
    is_optax = isinstance(kind, str) and kind.startswith(OPTAX_PREFIX)
    if is_optax or names_code(kind) or is_ready_made(kind) or callable(kind):
        return ExternalConfig.model_validate(value)
    return by_kind(_Own, value, " Or write optax.NAME, or file.py:factory.")


OptimizerConfig = Annotated[_Own | ExternalConfig, BeforeValidator(_choose)]

for _nesting in (NormalizedConfig, GraftConfig, ChainConfig):
    _nesting.model_rebuild()
