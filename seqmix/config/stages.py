"""The settings of one stage: an objective, an optimizer and a length."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from seqmix.config.objectives import ObjectiveConfig
from seqmix.config.optimizers import OptimizerConfig, is_ready_made
from seqmix.config.section import Count, Section


def with_adam(values: Any, xent_rate: float = 3e-3) -> Any:
    """A stage's keys with the default optimizer. All but xent go on from a trained model."""
    if not isinstance(values, Mapping):
        return values
    objective, optimizer = values.get("objective"), values.get("optimizer", {})
    if not isinstance(optimizer, Mapping) or optimizer.get("kind", "adam") != "adam":
        return values
    kind = (
        objective.get("kind")
        if isinstance(objective, Mapping)
        else getattr(objective, "kind", None)
    )
    adam = {"kind": "adam", "learning_rate": xent_rate if kind == "xent" else 2e-4}
    return {**values, "optimizer": {**adam, **optimizer}}


class StageConfig(Section):
    objective: ObjectiveConfig
    optimizer: OptimizerConfig
    epochs: PositiveFloat | None = None
    steps: Count | None = None
    accumulate: Annotated[int, Field(ge=1, le=1024)] = 1
    validate_every: PositiveInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_to_adam(cls, values: Any) -> Any:
        return with_adam(values)

    @field_validator("optimizer")
    @classmethod
    def _wrap_by_default(cls, optimizer: OptimizerConfig) -> OptimizerConfig:
        """Warm up, cool down and clip, but leave a ready-made transformation as it is."""
        if is_ready_made(optimizer.kind):
            return optimizer
        usual = {"warmup_steps": None, "cooldown": 0.5, "clip_norm": 1.0}
        unset = usual.keys() - optimizer.model_fields_set
        return optimizer.model_copy(update={key: usual[key] for key in unset})

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if self.epochs and self.steps:
            raise ValueError("give epochs or steps, not both.")
        return self
