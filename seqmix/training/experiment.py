"""From a config to the objects that train: data, tokenizers, a module, and a program a stage."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import flax.linen as nn
import jax
import numpy as np

from seqmix.config import Config
from seqmix.config.metrics import load_metric
from seqmix.data.batches import Batcher
from seqmix.data.corpus import Corpus, no_usable_pair, read_corpus
from seqmix.data.examples import Examples
from seqmix.data.parallel import Parallel
from seqmix.data.tokenizers import Tokenizers
from seqmix.inference import OutputLimit, Translator
from seqmix.inference.run import module_for
from seqmix.inference.translator import check_lengths
from seqmix.metrics import Metric
from seqmix.models.attentive import AttentiveDecoder
from seqmix.models.building import check_fit, fresh_params
from seqmix.protocol import Params
from seqmix.tokens import Batch, Spelling
from seqmix.training import defaults
from seqmix.training.judging import Judge
from seqmix.training.objective_building import host_terms, stage_objective
from seqmix.training.optimizer_building import stage_optimizer
from seqmix.training.parent import Parent
from seqmix.training.step import Program
from seqmix.words import Words


@dataclass(frozen=True)
class Experiment:
    config: Config  # with every default filled in
    corpus: Corpus
    tokenizers: Tokenizers
    batcher: Batcher
    module: nn.Module
    metric: Metric
    judges: list[Judge | None]  # for each stage
    parent: Parent | None

    @classmethod
    def prepare(cls, config: Config, tokenizers: Tokenizers | None = None) -> Self:
        """A run that has begun passes its `tokenizers`: a newer library might learn others."""
        parent = Parent.read(config.start_from) if config.start_from else None
        if parent:
            config, tokenizers = parent.adopt(config), parent.tokenizers
        corpus = read_corpus(config.data)
        config = defaults.with_precision(defaults.with_batch_size(config))
        config = defaults.with_evaluation(config, corpus.held_out["valid"].targets)
        config = defaults.with_tokenizer(config, corpus.train)
        tokenizers = tokenizers or Tokenizers.learn(corpus.train, config.data.tokenizer)
        module = module_for(config.model, tokenizers)
        for name, split in corpus.held_out.items():
            key = f"data.{name}.source"
            check_lengths(module, tokenizers.source_rows(split.sources, key), key)

        if not len(examples := _examples(config, tokenizers, corpus.train)):
            raise no_usable_pair(config.data.max_length)
        skips_padding = isinstance(module, AttentiveDecoder)
        batcher = Batcher(examples, config.batch_size, config.batch_tokens, skips_padding)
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
        return cls(config, corpus, tokenizers, batcher, module, metric, judges, parent)

    def fingerprints(self) -> dict[str, str]:
        inherited = {"start_from": self.parent.fingerprint()} if self.parent else {}
        return self.corpus.fingerprints() | inherited

    def examples(self, split: Parallel) -> Examples:
        return _examples(self.config, self.tokenizers, split)

    @cached_property
    def spelling(self) -> Spelling:
        return self.tokenizers.target.spelling(_words(self.config))

    @cached_property
    def output_limit(self) -> OutputLimit:
        examples = self.batcher.examples
        return OutputLimit.fit(examples.source_lengths, examples.target_lengths)

    def translator(self, params: Params) -> Translator:
        settings = _words(self.config), bool(self.config.data.tokenizer.write_unknown)
        return Translator(self.module, params, self.tokenizers, self.output_limit, *settings)

    def first_params(self) -> Params:
        if self.parent:
            return self.parent.params
        counts = self.batcher.examples.token_counts(len(self.tokenizers.target))
        return fresh_params(self.module, self._key(0), self.tokenizers.example_source(), counts)

    def steps(self, stage: int) -> int:
        return defaults.count_steps(self.config.stages[stage], self.batcher)

    def programs(self) -> list[Program]:
        """One for each stage. Building them all first finds a late stage's mistake at once."""
        shapes = jax.eval_shape(self.first_params)
        return [self._program(stage, shapes) for stage in range(len(self.config.stages))]

    def _program(self, stage: int, shapes: Params) -> Program:
        settings, steps = self.config.stages[stage], self.steps(stage)
        return Program(
            self.module,
            self.batcher.shapes,
            self.config.precision,
            stage_objective(settings.objective, steps, self.spelling),
            stage_optimizer(settings.optimizer, steps, shapes, f"stages.{stage}.optimizer"),
            self._key(1 + stage),
        )

    def batches(self, stage: int, first_step: int) -> tuple[Batch, np.ndarray, np.ndarray]:
        """One call's batches and buckets, as `run_updates` takes them, and their sources' lines."""
        each, examples = self.config.stages[stage].accumulate, self.batcher.examples
        numbers = range(first_step * each, (first_step + self.config.updates_per_call) * each)
        buckets, indices = (
            x.reshape(-1, each, *x.shape[1:])
            for x in self.batcher.choose(self.config.seed, stage, numbers)
        )
        return examples.pad(indices, self.batcher.envelope), buckets, examples.lines(indices)

    def _key(self, use: int) -> jax.Array:
        return jax.random.fold_in(jax.random.key(self.config.seed), use)


def _words(config: Config) -> Words:
    assert config.evaluation.words
    return config.evaluation.words


def _examples(config: Config, tokenizers: Tokenizers, split: Parallel) -> Examples:
    return Examples(split, tokenizers, _words(config), config.data.max_length)
