"""A saved run, loaded for use."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
from flax.traverse_util import unflatten_dict

from seqmix.config import Config
from seqmix.config.models import ModelConfig, UserModelConfig
from seqmix.data.tokenizers import Tokenizers
from seqmix.errors import SeqmixError
from seqmix.inference.batching import OutputLimit
from seqmix.inference.cache import cache_compilations
from seqmix.inference.translator import Translator
from seqmix.models.building import build_model, check_fit
from seqmix.protocol import Params
from seqmix.store import RunFolder
from seqmix.store.files import Record


@dataclass(frozen=True)
class Run(Translator):
    """A run folder, with the best weights of one of its stages."""

    path: Path
    stage: int
    config: Config = field(repr=False)

    @property
    def results(self) -> list[Record]:
        """For each finished stage: its objective, its best step and its scores."""
        return RunFolder(self.path).results()

    @property
    def metrics(self) -> list[Record]:
        """The lines of metrics.jsonl."""
        return RunFolder(self.path).metrics.read()

    @property
    def samples(self) -> list[Record]:
        """The lines of samples.jsonl."""
        return RunFolder(self.path).samples.read()


def load(path: str | Path, stage: int | None = None, model: Any = None) -> Run:
    """Open a run folder, finished or not. It needs no data, and runs no code that the folder names.

    Args:
        stage: By default the latest. Its best weights are the best of the whole run, as each stage
            starts by validating the best of the one before.
        model: For a run of your own model: its class, or `file.py:Class`.
    """
    cache_compilations()
    folder = RunFolder(path)
    manifest, stage = folder.manifest(), folder.stage_with_weights(stage)
    config, params = manifest.config, best_params(folder, stage)
    tokenizers = Tokenizers.from_stored(folder.tokenizers())
    module = module_for(_with_code(config.model, model, folder), tokenizers)
    if model is not None:
        check_fit(module, tokenizers.example_source(), params, str(folder.path))
    assert config.evaluation.words
    return Run(
        module,
        params,
        tokenizers,
        OutputLimit(**manifest.output_limit),
        config.evaluation.words,
        bool(config.data.tokenizer.write_unknown),
        folder.path,
        stage,
        config,
    )


def module_for(config: ModelConfig, tokenizers: Tokenizers) -> nn.Module:
    return build_model(config, len(tokenizers.source), len(tokenizers.target))


def best_params(folder: RunFolder, stage: int) -> Params:
    return jax.device_put(unflatten_dict(folder.best(stage).weights, sep="/"))


def _with_code(stored: ModelConfig, code: Any, folder: RunFolder) -> ModelConfig:
    if not isinstance(stored, UserModelConfig):
        if code is not None:
            raise SeqmixError(f"{folder.path} holds seqmix's own {stored.kind}, so give no model.")
        return stored
    if code is None:
        raise SeqmixError(
            f"{folder.path} holds a model of your own ({stored.kind}), and a run folder's code is "
            "never run. Name it: `--model file.py:Class`, or `seqmix.load(..., model=Class)`."
        )
    return stored.model_copy(update={"kind": code})
