"""The settings of the data: where each split is, and how its text becomes tokens."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from seqmix.config.section import Section
from seqmix.prefixes import DATASET_PREFIX, DESCRIBED


def anchor(location: Any, folder: Path | None = None) -> Any:
    """Make a path absolute, against `folder` or else the working directory."""
    if not isinstance(location, str | Path) or str(location).startswith(
        (DATASET_PREFIX, DESCRIBED)
    ):
        return location
    return str(((folder or Path()) / Path(location).expanduser()).absolute())


Location = Annotated[str, BeforeValidator(lambda location: anchor(location))]


def _anchor_targets(targets: Any) -> Any:
    paths = list(targets) if isinstance(targets, list | tuple) else [targets]
    if not paths or not all(isinstance(path, str | Path) for path in paths):
        raise ValueError("expected a path, or a list of paths for several references.")
    return anchor(paths[0]) if len(paths) == 1 else [anchor(path) for path in paths]


class FilesConfig(Section):
    source: Location
    target: Annotated[str | list[str], BeforeValidator(_anchor_targets)]


class InMemoryConfig(Section):
    source: Any = Field(repr=False)  # a list of strings, or an array of features
    target: Any = Field(repr=False)  # for each source, a string or a list of strings


def _choose(value: Any) -> Any:
    if isinstance(value, Section):
        return value
    source = value.get("source") if isinstance(value, Mapping) else None
    is_in_memory = hasattr(source, "__len__") and not isinstance(source, str)
    return (InMemoryConfig if is_in_memory else FilesConfig).model_validate(value)


SplitConfig = Annotated[FilesConfig | InMemoryConfig, BeforeValidator(_choose)]


class TokenizerConfig(Section):
    kind: Literal["sentencepiece", "word", "char"] | None = None
    min_count: PositiveInt | None = None
    max_size: Annotated[int, Field(ge=3)] | None = None
    write_unknown: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _count_words(cls, values: Any) -> Any:
        is_counting = isinstance(values, Mapping) and values.get("min_count")
        return {**values, "kind": values.get("kind") or "word"} if is_counting else values

    @model_validator(mode="after")
    def _counts_only_symbols(self) -> Self:
        if self.kind == "sentencepiece" and self.min_count:
            raise ValueError("min_count is for word and char. Give sentencepiece a max_size.")
        return self


class DataConfig(Section):
    train: SplitConfig
    valid: SplitConfig | None = None
    test: SplitConfig | None = None
    tokenizer: TokenizerConfig = TokenizerConfig()
    max_length: PositiveInt = 250

    @model_validator(mode="after")
    def _has_one_kind_of_source(self) -> Self:
        files = [x for x in (self.train, self.valid, self.test) if isinstance(x, FilesConfig)]
        if len({is_feature_file(x.source) for x in files if DESCRIBED not in x.source}) > 1:
            raise ValueError("the sources must all be text, or all be .npy files of features.")
        return self


def is_feature_file(location: str) -> bool:
    return location.lower().endswith(".npy")
