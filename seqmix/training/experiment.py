"""From a config to the objects that train: data, tokenizers, a module, and a program a stage."""

import hashlib
from dataclasses import dataclass
from typing import Self

import jax
import numpy as np

from seqmix.config import Config
from seqmix.data.batches import Batcher
from seqmix.data.corpus import Corpus, encode, read_corpus, train_tokenizers
from seqmix.errors import SeqmixError
from seqmix.inference import OutputLimit, Run, Translator, load
from seqmix.models import build_model, fresh_params
from seqmix.protocol import Params
from seqmix.tokens import Batch
from seqmix.training import defaults
from seqmix.training.objective_building import stage_objective
from seqmix.training.optimizer_building import stage_optimizer
from seqmix.training.step import Program


@dataclass(frozen=True)
class Experiment:
    config: Config  # with every default filled in
    corpus: Corpus
    batcher: Batcher
    translator: Translator
    parent: Run | None  # the run named by `start_from`

    @classmethod
    def prepare(cls, config: Config) -> Self:
        corpus, parent = read_corpus(config.data), _load_parent(config)
        if parent:
            tokenizers = parent.translator.tokenizers
        else:
            tokenizers = train_tokenizers(corpus.train, config.data.tokenizer)
        examples = encode(corpus.train, tokenizers)
        config = defaults.with_precision(defaults.with_batch_size(config))
        config = defaults.with_metric(config, corpus.held_out["valid"].targets)
        batcher = Batcher(examples, config.batch_size, config.batch_tokens)
        translator = Translator(
            build_model(config.model, len(tokenizers.source), len(tokenizers.target)),
            tokenizers,
            OutputLimit.fit(examples.source.lengths, examples.target.lengths),
        )
        return cls(
            defaults.with_stage_lengths(config, batcher), corpus, batcher, translator, parent
        )

    def fingerprints(self) -> dict[str, str]:
        fingerprints = self.corpus.fingerprints()
        if self.parent:
            weights = b"".join(x.tobytes() for x in jax.tree.leaves(self.parent.params))
            fingerprints["start_from"] = hashlib.sha256(weights).hexdigest()
        return fingerprints

    def first_params(self) -> Params:
        if self.parent:
            return self.parent.params
        size = len(self.translator.tokenizers.target)
        counts = np.bincount(self.batcher.examples.target.values, minlength=size)
        return fresh_params(self.translator.module, self._key(0), counts)

    def steps(self, stage: int) -> int:
        return defaults.count_steps(self.config.stages[stage], self.batcher)

    def programs(self) -> list[Program]:
        """One for each stage. Building them all first finds a late stage's mistake at once."""
        shapes = jax.eval_shape(self.first_params)
        return [self._program(stage, shapes) for stage in range(len(self.config.stages))]

    def _program(self, stage: int, shapes: Params) -> Program:
        settings, steps = self.config.stages[stage], self.steps(stage)
        return Program(
            self.translator.module,
            self.batcher.shapes,
            self.config.precision,
            stage_objective(
                settings.objective, steps, self.translator.tokenizers.target.spelling()
            ),
            stage_optimizer(settings.optimizer, steps, shapes, f"stages.{stage}.optimizer"),
            self._key(1 + stage),
        )

    def batches(self, stage: int, first_step: int) -> tuple[Batch, np.ndarray]:
        """One call's worth of batches and their buckets, as `run_updates` takes them."""
        each = self.config.stages[stage].accumulate
        numbers = range(first_step * each, (first_step + self.config.updates_per_call) * each)
        buckets, indices = (
            x.reshape(-1, each, *x.shape[1:])
            for x in self.batcher.choose(self.config.seed, stage, numbers)
        )
        return self.batcher.examples.pad(indices, self.batcher.envelope), buckets

    def _key(self, use: int) -> jax.Array:
        return jax.random.fold_in(jax.random.key(self.config.seed), use)


def _load_parent(config: Config) -> Run | None:
    if config.start_from is None:
        return None
    parent = load(config.start_from)
    for key, theirs, ours in (
        ("model.width", parent.config.model.width, config.model.width),
        ("data.tokenizer.kind", parent.config.data.tokenizer.kind, config.data.tokenizer.kind),
    ):
        if theirs != ours:
            raise SeqmixError(
                f"start_from: {parent.path} has {key} {theirs}, but here it is {ours}."
            )
    return parent
