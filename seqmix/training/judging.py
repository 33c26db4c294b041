"""Rewards that Python computes, between a compiled call that samples and one that updates."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from seqmix.data.examples import Shape
from seqmix.data.parallel import Parallel
from seqmix.data.tokenizer import Tokenizer
from seqmix.metrics import Term
from seqmix.objectives import Mixer
from seqmix.objectives.policy import sample_limit
from seqmix.scoring.sentences import sentence_scores
from seqmix.tokens import Batch, Draws
from seqmix.training.step import Program, TrainState, crop
from seqmix.words import UNKNOWN_TEXT


@dataclass(frozen=True)
class Judge:
    """The terms of a reward that run on the host."""

    weights: Mapping[Term, float]
    tokenizer: Tokenizer

    def __call__(self, draws: Draws, split: Parallel, lines: np.ndarray) -> Draws:
        """Fill in `host_rewards`. `lines` says where in `split` each row's source stands."""
        (ids, lengths), _, _ = draws = jax.device_get(draws)
        is_real = lengths > 0
        rows = zip(ids[is_real].tolist(), lengths[is_real], strict=True)
        outputs = [self.tokenizer.decode(row[:length], UNKNOWN_TEXT) for row, length in rows]
        theirs = split.select(np.broadcast_to(lines[..., None], is_real.shape)[is_real])
        rewards = np.zeros(is_real.shape, np.float32)
        rewards[is_real] = self.rewards(outputs, theirs)
        return draws._replace(host_rewards=rewards)

    def rewards(self, outputs: list[str], split: Parallel) -> np.ndarray:
        each = [sentence_scores(x, outputs, split.references, split.sources) for x in self.weights]
        return np.dot(list(self.weights.values()), each)


@jax.jit
def draw_batches(program: Program, state: TrainState, batches: Batch, buckets: Array) -> Draws:
    """What the next update would draw from each of its batches, padded as those are."""
    objective, model = program.objective, program.model(state.params)
    assert isinstance(objective, Mixer)
    prefix = objective.curriculum.prefix(state.step)
    rows, width = batches.target.lengths.shape[1], sample_limit(batches.target.width)

    def draw(shape: Shape, key: Array, batch: Batch) -> Draws:
        batch = crop(batch, shape)
        draws = objective.draw(model, model.encode(batch.source, key), batch.target, prefix, key)
        extra = (0, rows - shape.rows), (0, 0), (0, width - draws.tokens.width)
        return jax.tree.map(lambda x: jnp.pad(x, extra[: x.ndim]), draws)

    branches = [partial(draw, shape) for shape in program.shapes]
    inputs = buckets, program.keys(state.step, len(buckets)), batches
    return lax.map(lambda x: lax.switch(x[0], branches, *x[1:]), inputs)
