"""Edit distance between rows of words, and the longest common subsequence that follows from it."""

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from seqmix.rewards.references import against_best
from seqmix.tokens import Sequences


def _distance(output: Sequences, reference: Sequences, substitution: int) -> Int[Array, ""]:
    """The least cost of editing one into the other, where an insertion or a deletion costs 1."""
    places = jnp.arange(output.width + 1)

    def next_row(row: Array, inputs: tuple[Array, Array]) -> tuple[Array, None]:
        word, is_real = inputs
        aligned = row[:-1] + jnp.where(output.ids == word, 0, substitution)
        costs = jnp.concatenate([row[:1] + 1, jnp.minimum(row[1:] + 1, aligned)])
        # A run of deletions costs its length, so the best of them all is a running minimum.
        return jnp.where(is_real, lax.cummin(costs - places) + places, row), None

    return lax.scan(next_row, places, (reference.ids, reference.mask))[0][output.lengths]


def common_length(output: Sequences, reference: Sequences) -> Int[Array, ""]:
    """At a cost of 2 no substitution pays, and each word outside the subsequence costs 1."""
    return (output.lengths + reference.lengths - _distance(output, reference, 2)) // 2


def edit_similarity(outputs: Sequences, references: Sequences) -> Float[Array, " batch"]:
    """One minus the Levenshtein distance in words over the longer length, to the best reference."""

    def similarity(output: Sequences, reference: Sequences) -> Array:
        return 1 - _distance(output, reference, 1) / jnp.maximum(output.lengths, reference.lengths)

    return against_best(similarity, outputs, references)
