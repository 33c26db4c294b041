"""From a config to the objects that train: data, tokenizers, a module, and a program a stage."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import flax.linen as nn
import jax
import numpy as np

from seqmix.config import Config
from seqmix.config.metrics import load_metric
from seqmix.data.batches import Batcher
from seqmix.data.corpus import Corpus, no_usable_pair, read_corpus
from seqmix.data.examples import Examples
from seqmix.data.parallel import Parallel
from seqmix.data.tokenizer import Tokenizer
from seqmix.data.tokenizers import Tokenizers
from seqmix.errors import SeqmixError
from seqmix.inference import OutputLimit, Translator
from seqmix.inference.run import module_for
from seqmix.inference.translator import check_lengths, longest_text
from seqmix.metrics import Metric
from seqmix.models.building import check_fit, fresh_params, skips_padding, split_dropout
from seqmix.protocol import Params
from seqmix.tokens import Batch, Spelling
from seqmix.training import defaults
from seqmix.training.judging import Judge
from seqmix.training.objective_building import host_terms, stage_objective
from seqmix.training.optimizer_building import stage_optimizer
from seqmix.training.parent import Parent
from seqmix.training.shelf import Shelf
from seqmix.training.step import Program
from seqmix.words import Words


class Inputs(NamedTuple):
    """What one call reads. The leading axes are its updates, and the batches that one adds up."""

    batches: Batch
    buckets: np.ndarray
    lines: np.ndarray  # where each source stands in the training data


@dataclass(frozen=True)
class Experiment:
    config: Config  # with every default filled in
    corpus: Corpus
    tokenizers: Tokenizers
    batcher: Batcher
    module: nn.Module
    dropout: float | None  # where it is kept apart from the module
    metric: Metric
    judges: list[Judge | None]  # for each stage
    parent: Parent | None
    shelf: Shelf

    @classmethod
    def prepare(
        cls, config: Config, tokenizers: Tokenizers | None = None, shelf: Shelf | None = None
    ) -> Self:
        """A run that has begun passes its `tokenizers`: a newer library might learn others."""
        shelf = shelf or Shelf()
        parent = shelf.once(Parent.read, config.start_from) if config.start_from else None
        if parent:
            config, tokenizers = parent.adopt(config), parent.tokenizers
        corpus = shelf.once(read_corpus, config.data)
        config = defaults.with_precision(defaults.with_batch_size(config))
        config = defaults.with_evaluation(config, corpus.held_out["valid"].targets)
        settings = shelf.once(defaults.tokenizer_settings, config.data.tokenizer, corpus.train)
        config = defaults.fill_tokenizer(config, **dict(settings))
        tokenizers = tokenizers or shelf.once(Tokenizers.learn, corpus.train, settings)
        tokenizers = shelf.first_of(tokenizers.digest(), tokenizers)
        module, dropout = split_dropout(module_for(config.model, tokenizers))
        for name, split in corpus.held_out.items():
            key = config.data.describe(name, "source")
            rows = shelf.once(Tokenizers.source_rows, tokenizers, split.sources, key)
            check_lengths(module, rows, key)

        limit = config.data.max_length
        if not len(
            examples := shelf.once(Examples, corpus.train, tokenizers, _words(config), limit)
        ):
            raise no_usable_pair(limit)
        if examples.sizes.max() > (most := longest_text(module)) + 1:
            raise SeqmixError(
                f"data.train has a line of over {most:,} tokens, which is this model's limit. "
                "Lower data.max_length, and it is dropped."
            )
        batcher = shelf.once(
            Batcher, examples, config.batch_size, config.batch_tokens, skips_padding(module)
        )
        config = defaults.with_stage_lengths(config, batcher)
        if parent:
            check_fit(module, tokenizers.example_source(), parent.params, parent.name)
        metric = load_metric(config.evaluation.metric, "evaluation.metric")
        rewards = [
            host_terms(stage.objective, f"stages.{index}.objective.reward")
            for index, stage in enumerate(config.stages)
        ]
        judges = [Judge(weights, tokenizers.target) if weights else None for weights in rewards]
        first = corpus.train.select([0])
        for judge in filter(None, judges):  # a broken reward must not wait for its stage to show
            judge.rewards(first.targets[:1], first)
        return cls(
            config, corpus, tokenizers, batcher, module, dropout, metric, judges, parent, shelf
        )

    def fingerprints(self) -> dict[str, str]:
        once = self.shelf.once
        inherited = {"start_from": once(Parent.fingerprint, self.parent)} if self.parent else {}
        return once(Corpus.fingerprints, self.corpus) | inherited

    @property
    def words(self) -> Words:
        return _words(self.config)

    def examples(self, split: Parallel) -> Examples:
        return Examples(split, self.tokenizers, self.words, self.config.data.max_length)

    @property
    def spelling(self) -> Spelling:
        return self.shelf.once(Tokenizer.spelling, self.tokenizers.target, self.words)

    @cached_property
    def output_limit(self) -> OutputLimit:
        examples = self.batcher.examples
        return OutputLimit.fit(examples.source_lengths, examples.target_lengths)

    def translator(self, params: Params) -> Translator:
        settings = self.words, bool(self.config.data.tokenizer.write_unknown)
        return Translator(self.module, params, self.tokenizers, self.output_limit, *settings)

    def first_params(self) -> Params:
        if self.parent:
            return self.parent.params
        examples, vocabulary = self.batcher.examples, len(self.tokenizers.target)
        counts = self.shelf.once(Examples.token_counts, examples, vocabulary)
        key = jax.random.fold_in(jax.random.key(self.config.seed), 0)
        return fresh_params(self.module, key, self.tokenizers.example_source(), counts)

    @cached_property
    def param_shapes(self) -> Params:
        return jax.eval_shape(self.first_params)

    def steps(self, stage: int) -> int:
        return defaults.count_steps(self.config.stages[stage], self.batcher)

    def programs(self) -> list[Program]:
        """One for each stage. Building them all first finds a late stage's mistake at once."""
        return [self._program(stage) for stage in range(len(self.config.stages))]

    def _program(self, stage: int) -> Program:
        settings, steps, shapes = self.config.stages[stage], self.steps(stage), self.param_shapes
        return Program(
            self.module,
            self.batcher.shapes,
            self.config.precision,
            stage_objective(settings.objective, steps, self.spelling),
            stage_optimizer(settings.optimizer, steps, shapes, f"stages.{stage}.optimizer"),
            self.dropout,
            self.config.seed,
            stage,
        )

    def feed(self, stage: int) -> Callable[[int], Inputs]:
        """From an update's number to the inputs of the call that begins with it."""
        each, examples = self.config.stages[stage].accumulate, self.batcher.examples
        choose = self.batcher.chooser(self.config.seed, stage)

        def inputs(step: int) -> Inputs:
            numbers = range(step * each, (step + self.config.updates_per_call) * each)
            buckets, indices = (x.reshape(-1, each, *x.shape[1:]) for x in choose(numbers))
            batches = examples.pad(indices, self.batcher.envelope)
            return Inputs(batches, buckets, examples.lines(indices))

        return inputs


def _words(config: Config) -> Words:
    assert config.evaluation.words
    return config.evaluation.words
