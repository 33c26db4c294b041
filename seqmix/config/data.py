"""The settings of the data: where each split is, and how its text becomes tokens."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from seqmix.config.section import Section
from seqmix.opening import extension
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

    def describe(self, key: str, side: str) -> str:
        """For a message about a side of the split that has this `key`."""
        return f"{key}.{side}, {getattr(self, side)}"


Column = int | str


def _check_columns(given: Any) -> Any:
    for column in given if isinstance(given, list) and given else [given]:
        if type(column) is int and column < 1:
            raise ValueError("columns are numbered from 1.")
        if type(column) not in (int, str):
            raise ValueError(f"expected a number, or a name in quotes, not {column}.")
    return given


class TableConfig(Section):
    file: Location
    source_column: Annotated[Column, BeforeValidator(_check_columns)]
    target_column: Annotated[Column | list[Column], BeforeValidator(_check_columns)]
    header: bool | None = None

    @property
    def columns(self) -> list[Column]:
        targets = self.target_column
        return [self.source_column, *(targets if isinstance(targets, list) else [targets])]

    def describe(self, key: str, side: str) -> str:
        return f"{key}, column {getattr(self, f'{side}_column')} of {self.file}"

    @model_validator(mode="after")
    def _is_sure_of_its_header(self) -> Self:
        is_named = any(isinstance(column, str) for column in self.columns)
        if self.header is None and not is_named:
            raise ValueError(
                "with numbered columns, say whether the first row is a header: add "
                "`header: true` or `header: false`."
            )
        return self


class InMemoryConfig(Section):
    source: Any = Field(repr=False)  # a list of strings, or an array of features
    target: Any = Field(repr=False)  # for each source, a string or a list of strings

    def describe(self, key: str, side: str) -> str:
        return f"{key}.{side}"


def _choose(value: Any) -> Any:
    if isinstance(value, Section):
        return value
    keys = value if isinstance(value, Mapping) else {}
    if keys.keys() & TableConfig.model_fields:
        return TableConfig.model_validate(value)
    source = keys.get("source")
    is_in_memory = hasattr(source, "__len__") and not isinstance(source, str)
    return (InMemoryConfig if is_in_memory else FilesConfig).model_validate(value)


SplitConfig = Annotated[FilesConfig | TableConfig | InMemoryConfig, BeforeValidator(_choose)]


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

    def describe(self, split: str, side: str) -> str:
        """Where that text is, for a message. Without `valid`, it is part of `train`."""
        split = split if getattr(self, split) else "train"
        return getattr(self, split).describe(f"data.{split}", side)

    @model_validator(mode="after")
    def _has_one_kind_of_source(self) -> Self:
        splits = self.train, self.valid, self.test
        files = [x.source for x in splits if isinstance(x, FilesConfig)]
        files += [x.file for x in splits if isinstance(x, TableConfig)]
        if len({is_feature_file(file) for file in files if DESCRIBED not in file}) > 1:
            raise ValueError("the sources must all be text, or all be .npy files of features.")
        return self


def is_feature_file(location: str) -> bool:
    return extension(location) == ".npy"
