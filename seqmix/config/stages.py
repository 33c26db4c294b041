"""The settings of one stage: an objective, an optimizer and a length."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from seqmix.config.section import Section

Share = Annotated[float, Field(ge=0, lt=1)]


class XentConfig(Section):
    kind: Literal["xent"] = "xent"
    label_smoothing: Share = 0.0


class PolicyConfig(Section):
    reward: Literal["bleu"] = "bleu"
    reference_padding: NonNegativeFloat = 1.0
    baseline: Literal["head", "none"] = "head"
    head_learning_rate: PositiveFloat = 1e-2
    temperature: PositiveFloat = 1.0


class ReinforceConfig(PolicyConfig):
    kind: Literal["reinforce"] = "reinforce"


class MixerConfig(PolicyConfig):
    kind: Literal["mixer"] = "mixer"
    policy_weight: PositiveFloat = 32.0
    label_smoothing: Share = 0.0
    horizon: PositiveInt | None = None
    delta: PositiveInt | None = None


class OptimizerConfig(Section):
    """What surrounds any update rule. A subclass's own fields are the rule's arguments."""

    learning_rate: PositiveFloat
    warmup_steps: NonNegativeInt | None = None
    cooldown: Annotated[float, Field(ge=0, le=1)] = 0.5
    clip_norm: PositiveFloat | None = 1.0


class SgdConfig(OptimizerConfig):
    kind: Literal["sgd"] = "sgd"


class AdamConfig(OptimizerConfig):
    kind: Literal["adam"] = "adam"
    b1: Share = 0.9
    b2: Share = 0.999
    eps: PositiveFloat = 1e-8


class StageConfig(Section):
    objective: Annotated[XentConfig | ReinforceConfig | MixerConfig, Field(discriminator="kind")]
    optimizer: Annotated[SgdConfig | AdamConfig, Field(discriminator="kind")]
    epochs: PositiveFloat | None = None
    steps: PositiveInt | None = None
    validate_every: PositiveInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_to_adam(cls, values: Any) -> Any:
        """At a rate that suits the objective: a policy gradient needs a far lower one."""
        if not isinstance(values, Mapping):
            return values
        objective, optimizer = values.get("objective"), values.get("optimizer", {})
        if not isinstance(optimizer, Mapping) or optimizer.get("kind", "adam") != "adam":
            return values
        is_mapping = isinstance(objective, Mapping)
        kind = objective.get("kind") if is_mapping else getattr(objective, "kind", None)
        adam = {"kind": "adam", "learning_rate": 3e-3 if kind == "xent" else 2e-4}
        return {**values, "optimizer": {**adam, **optimizer}}

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if self.epochs and self.steps:
            raise ValueError("give epochs or steps, not both.")
        return self
