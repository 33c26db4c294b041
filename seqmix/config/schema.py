"""The settings of a run. docs/config.md describes each key."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from seqmix.config.section import Section, Share
from seqmix.config.stages import StageConfig

DATASET_PREFIX = "dataset:"

Metric = Literal["bleu", "chrf"]
Tokenize = Literal["13a", "none", "intl", "char", "zh"]


def anchor(location: Any, folder: Path | None = None) -> Any:
    """Make a path absolute, against `folder` or else the working directory."""
    if not isinstance(location, str | Path) or str(location).startswith(DATASET_PREFIX):
        return location
    return str(((folder or Path()) / Path(location).expanduser()).absolute())


Location = Annotated[str, BeforeValidator(lambda location: anchor(location))]


class FilesConfig(Section):
    source: Location
    target: Location


class TokenizerConfig(Section):
    kind: Literal["word", "char"] = "word"
    min_count: PositiveInt = 2
    max_size: Annotated[int, Field(ge=3)] = 50_000


class DataConfig(Section):
    train: FilesConfig
    valid: FilesConfig | None = None
    test: FilesConfig | None = None
    tokenizer: TokenizerConfig = TokenizerConfig()
    max_length: PositiveInt = 250


class ModelConfig(Section):
    kind: Literal["lstm"] = "lstm"
    width: Annotated[int, Field(ge=2, multiple_of=2)] = 256
    dropout: Share = 0.3


class EvaluationConfig(Section):
    metric: Metric | None = None
    tokenize: Tokenize = "13a"


def default_stages() -> list[Any]:
    return [{"objective": {"kind": "xent"}}, {"objective": {"kind": "mixer"}}]


class Config(Section):
    data: DataConfig
    model: ModelConfig = ModelConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    batch_size: PositiveInt | None = None
    batch_tokens: PositiveInt | None = None
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    start_from: Location | None = None
    updates_per_call: Annotated[int, Field(ge=1, le=10_000)] = 25
    stages: list[StageConfig] = Field(
        default_factory=default_stages, validate_default=True, min_length=1
    )

    @model_validator(mode="after")
    def _has_one_batch_limit(self) -> Self:
        if self.batch_size and self.batch_tokens:
            raise ValueError("give batch_size or batch_tokens, not both.")
        return self
