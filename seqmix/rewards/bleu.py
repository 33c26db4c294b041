"""Smoothed sentence BLEU."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float, Int

from seqmix.rewards.ngrams import counts_in, repeats
from seqmix.rewards.references import against_all
from seqmix.tokens import Sequences

MAX_ORDER = 4


def sentence_bleu(
    outputs: Sequences, references: Sequences, reference_padding: ArrayLike = 0
) -> Float[Array, " batch"]:
    """BLEU in 0..1, with one added to the matches and totals of orders 2 to 4 (Lin and Och, 2004).

    That is sacrebleu's `add-k`, which favours short outputs. To counter it, `reference_padding` is
    added to the reference's length in the brevity penalty.
    """
    return against_all(partial(_bleu, reference_padding), outputs, references)


def _bleu(padding: ArrayLike, output: Sequences, references: Sequences) -> Array:
    orders = jnp.arange(MAX_ORDER)
    matches, totals = _clipped_matches(output, references), jnp.maximum(output.lengths - orders, 0)
    precisions = (matches + (orders > 0)) / jnp.maximum(totals + (orders > 0), 1)
    expected = _closest(references.lengths, output.lengths) + padding
    shortfall = expected / jnp.maximum(output.lengths, 1) - 1
    return jnp.exp(jnp.log(precisions).mean() - jnp.maximum(shortfall, 0))


def _clipped_matches(output: Sequences, references: Sequences) -> Int[Array, " order"]:
    """The output's n-grams, each counted at most as often as any one reference has it."""
    places = jnp.arange(len(references.lengths))

    def new_matches(reference: Sequences, place: Array) -> Array:
        rank = repeats(reference, MAX_ORDER)
        is_match = rank < counts_in(output, reference, MAX_ORDER)
        if len(places) == 1:
            return is_match.sum(1)
        counts = jax.vmap(lambda other: counts_in(other, reference, MAX_ORDER))(references)
        counted_earlier = jnp.where(places[:, None, None] < place, counts, 0).max(0)
        return (is_match & (rank >= counted_earlier)).sum(1)

    return jax.vmap(new_matches)(references, places).sum(0)


def _closest(lengths: Int[Array, " reference"], length: Array) -> Array:
    """Of two that are equally close, the shorter."""
    distance = jnp.where(lengths > 0, abs(lengths - length + 0.25), jnp.inf)
    return lengths[distance.argmin()]
