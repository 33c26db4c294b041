"""A saved run, loaded for use."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jax
from flax.traverse_util import unflatten_dict

from seqmix.config import Config
from seqmix.data.tokenizer import Tokenizer, Tokenizers
from seqmix.errors import SeqmixError
from seqmix.inference.translator import OutputLimit, Translator
from seqmix.models import build_model
from seqmix.protocol import Params
from seqmix.store import RunFolder
from seqmix.store.files import Record


@dataclass(frozen=True)
class Run:
    """A run folder, with the best weights of one of its stages."""

    path: Path
    stage: int
    config: Config = field(repr=False)
    translator: Translator = field(repr=False)
    params: Params = field(repr=False)

    def translate(self, lines: Sequence[str], beam: int = 1, alpha: float = 1.0) -> list[str]:
        """One output for each line, in order. A beam of 1 is greedy; `alpha` favours length."""
        return self.translator.translate(self.params, lines, beam, alpha)

    @property
    def results(self) -> list[Record]:
        """For each finished stage: its objective, its best step and its scores."""
        return RunFolder(self.path).results()

    @property
    def metrics(self) -> list[Record]:
        """The lines of metrics.jsonl."""
        return RunFolder(self.path).metrics.read()


def load(path: str | Path, stage: int | None = None) -> Run:
    """Open a run folder, finished or not. It needs no data, and runs no code from the folder.

    The default is the latest stage. Its best weights are the best of the whole run, as each stage
    starts by validating the best of the one before.
    """
    folder = RunFolder(path)
    manifest = folder.manifest()
    stages = [index for index in range(len(manifest.config.stages)) if folder.has_best(index)]
    if not stages:
        raise SeqmixError(f"{folder.path} has no weights yet.")
    stage = stages[-1] if stage is None else stage
    if stage not in stages:
        raise SeqmixError(f"{folder.path} has weights for stages {stages}, but not for {stage}.")
    tokenizers = Tokenizers(**{side: Tokenizer(**v) for side, v in folder.tokenizers().items()})
    module = build_model(manifest.config.model, len(tokenizers.source), len(tokenizers.target))
    translator = Translator(module, tokenizers, OutputLimit(**manifest.output_limit))
    return Run(folder.path, stage, manifest.config, translator, best_params(folder, stage))


def best_params(folder: RunFolder, stage: int) -> Params:
    return jax.device_put(unflatten_dict(folder.best(stage).weights, sep="/"))
