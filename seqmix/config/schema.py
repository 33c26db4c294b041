"""The settings of a run. docs/config.md describes each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, ValidationInfo, field_validator, model_validator

from seqmix.config.data import DataConfig, Location
from seqmix.config.hardware import HardwareConfig
from seqmix.config.metrics import MetricConfig
from seqmix.config.models import LstmConfig, ModelConfig, TransformerConfig
from seqmix.config.section import MAX_COUNT, Section
from seqmix.config.stages import StageConfig, with_adam
from seqmix.words import Tokenize, Words

MAX_SEED = MAX_COUNT
MAX_BEAM, MAX_ALPHA = 1000, 10


class EvaluationConfig(Section):
    metric: MetricConfig = None
    tokenize: Tokenize = "13a"
    words: Words | None = None
    beam: Annotated[int, Field(ge=2, le=MAX_BEAM)] | None = None
    alpha: Annotated[float, Field(ge=0, le=MAX_ALPHA)] = 1.0


def default_stages() -> list[Any]:
    return [{"objective": {"kind": "xent"}}, {"objective": {"kind": "mixer"}}]


class Config(Section):
    data: DataConfig
    model: ModelConfig = LstmConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    batch_size: PositiveInt | None = None
    batch_tokens: PositiveInt | None = None
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0
    start_from: Location | None = None
    updates_per_call: Annotated[int, Field(ge=1, le=10_000)] = 25
    hardware: HardwareConfig = HardwareConfig()
    stages: list[StageConfig] = Field(
        default_factory=default_stages, validate_default=True, min_length=1
    )

    @field_validator("stages", mode="before")
    @classmethod
    def _start_a_transformer_slower(cls, stages: Any, info: ValidationInfo) -> Any:
        if isinstance(info.data.get("model"), TransformerConfig) and isinstance(
            stages, list | tuple
        ):
            return [with_adam(stage, xent_rate=1e-3) for stage in stages]
        return stages

    @model_validator(mode="after")
    def _has_one_batch_limit(self) -> Self:
        if self.batch_size and self.batch_tokens:
            raise ValueError("give batch_size or batch_tokens, not both.")
        return self
