"""Scoring weights on held-out text, and drawing the few samples that are kept for reading."""

from functools import partial

import flax.linen as nn
import jax
import numpy as np
from jax import Array

from seqmix.config.objectives import ReinforceConfig
from seqmix.data.batches import Shape
from seqmix.data.corpus import encode
from seqmix.decoding import Rollout
from seqmix.objectives import Mixer
from seqmix.protocol import Params, bind
from seqmix.scoring import Score, score
from seqmix.store.files import Record
from seqmix.tokens import Batch
from seqmix.training.experiment import Experiment
from seqmix.training.objective_building import reinforce
from seqmix.training.step import Program

SAMPLES = 4


def evaluate(experiment: Experiment, params: Params, split: str) -> tuple[list[str], Score]:
    """Greedy outputs, and their score against the references as they stand in the file."""
    pairs, settings = experiment.corpus.held_out[split], experiment.config.evaluation
    assert settings.metric
    outputs = experiment.translator.translate(params, pairs.sources)
    return outputs, score(outputs, [pairs.targets], settings.metric, settings.tokenize)


def draw_samples(
    experiment: Experiment, program: Program, params: Params, step: int
) -> list[Record]:
    """Samples for the first validation sources, drawn and rewarded as training would now do it."""
    tokenizers, objective = experiment.translator.tokenizers, program.objective
    if not isinstance(objective, Mixer):
        objective = reinforce(ReinforceConfig(), tokenizers.target.spelling())
    valid = experiment.corpus.held_out["valid"]
    longest = experiment.config.data.max_length
    pairs = valid.select(range(min(SAMPLES, len(valid.sources))))
    examples = encode(pairs, tokenizers)
    indices = np.flatnonzero(
        np.maximum(examples.source.lengths, examples.target.lengths) <= longest + 1
    )
    if not len(indices):
        return []
    widths = (int(side.lengths[indices].max()) for side in (examples.source, examples.target))
    batch = examples.pad(indices, Shape(len(indices), *widths))
    sample, rewards, prefix = jax.device_get(
        _sample(program.module, objective, params, batch, program.key, step)
    )
    return [
        {
            "source": pairs.sources[index],
            "reference": pairs.targets[index],
            "sample": tokenizers.target.decode(ids[:length]),
            "prefix": int(prefix),
            "reward": float(reward),
            "cut_off": bool(cut_off),
        }
        for index, ids, length, reward, cut_off in zip(
            indices, *sample.tokens, rewards, sample.cut_off, strict=True
        )
    ]


@partial(jax.jit, static_argnames="module")
def _sample(
    module: nn.Module, objective: Mixer, params: Params, batch: Batch, key: Array, step: int
) -> tuple[Rollout, Array, Array]:
    model, key = bind(module, params), jax.random.fold_in(key, step)
    prefix = objective.curriculum.prefix(step)
    sample = objective.sample(model, model.encode(batch.source, key), batch.target, prefix, key)
    return sample, objective.reward(sample, batch.reference)[0], prefix
