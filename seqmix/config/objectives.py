"""The settings of an objective."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    model_validator,
)

from seqmix.config.metrics import RewardConfig
from seqmix.config.section import Count, Section, Share, by_kind

MAX_SAMPLES = 256
BaselineName = Literal["none", "head", "greedy", "leave_one_out", "group"]
_COMPARING = ("leave_one_out", "group")


class Smoothed(Section):
    label_smoothing: Share = 0.1


class Prefixed(Section):
    horizon: Count | None = None
    delta: Count | None = None


class XentConfig(Smoothed):
    kind: Literal["xent"] = "xent"


class ScheduledSamplingConfig(Smoothed):
    kind: Literal["scheduled_sampling"] = "scheduled_sampling"
    schedule: Literal["linear", "exponential", "inverse_sigmoid"] = "linear"
    floor: Share = 0.5
    k: PositiveFloat | None = None
    choice: Literal["sample", "argmax"] = "sample"

    @model_validator(mode="after")
    def _has_a_falling_schedule(self) -> Self:
        if self.k is not None and (
            self.k < 1 if self.schedule == "inverse_sigmoid" else self.k > 1
        ):
            raise ValueError("k must be at least 1 for inverse_sigmoid, and at most 1 otherwise.")
        return self


class EndToEndConfig(Smoothed, Prefixed):
    kind: Literal["e2e"] = "e2e"
    top_k: Annotated[int, Field(ge=1, le=1000)] = 5


class PolicyConfig(Smoothed):
    reward: RewardConfig = "bleu"
    reference_padding: NonNegativeFloat = 1.0
    temperature: PositiveFloat = 1.0
    entropy_bonus: NonNegativeFloat = 0.0
    kl_weight: NonNegativeFloat = 0.0
    xent_weight: NonNegativeFloat = 0.0


class MinimumRiskConfig(PolicyConfig):
    kind: Literal["minimum_risk"] = "minimum_risk"
    samples: Annotated[int, Field(ge=2, le=MAX_SAMPLES)] = 4
    alpha: PositiveFloat = 5e-3


class BaselinedConfig(PolicyConfig):
    baseline: BaselineName = "head"
    head_learning_rate: PositiveFloat = 1e-2
    samples: Annotated[int, Field(ge=1, le=MAX_SAMPLES)] = 1

    @model_validator(mode="before")
    @classmethod
    def _suit_the_other_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        if values.get("reward") == "constant":  # which any baseline would cancel
            values = {"baseline": "none", **values}
        return {"samples": 4, **values} if values.get("baseline") in _COMPARING else values

    @model_validator(mode="after")
    def _has_samples_to_compare(self) -> Self:
        if self.baseline in _COMPARING and self.samples == 1:
            raise ValueError(f"the {self.baseline} baseline needs samples of 2 or more.")
        return self


class ReinforceConfig(BaselinedConfig):
    kind: Literal["reinforce"] = "reinforce"


class MixerConfig(BaselinedConfig, Prefixed):
    kind: Literal["mixer"] = "mixer"
    policy_weight: PositiveFloat = 4.0


_Any = (
    XentConfig
    | ScheduledSamplingConfig
    | EndToEndConfig
    | MixerConfig
    | ReinforceConfig
    | MinimumRiskConfig
)
ObjectiveConfig = Annotated[_Any, BeforeValidator(lambda value: by_kind(_Any, value))]
