"""Smoothed sentence BLEU, by comparing all pairs of positions."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from seqmix.tokens import Sequences

MAX_ORDER = 4


def _longer(same: Bool[Array, "i j"]) -> Bool[Array, "i j"]:
    """From where n-grams are equal, to where (n + 1)-grams are."""
    return same & jnp.pad(same[1:, 1:], ((0, 1), (0, 1)))


def _clipped_matches(
    output: Array, in_output: Array, reference: Array, in_reference: Array
) -> Array:
    """For each order, the output's n-grams that the reference has, as often as it has them."""
    found = (output[:, None] == reference[None]) & in_output[:, None] & in_reference[None]
    repeats = jnp.tril(output[:, None] == output[None], -1)
    matches = []
    for _ in range(MAX_ORDER):
        matches.append((repeats.sum(1) < found.sum(1)).sum())
        found, repeats = _longer(found), _longer(repeats)
    return jnp.stack(matches)


def sentence_bleu(
    outputs: Sequences, references: Sequences, reference_padding: ArrayLike = 0
) -> Float[Array, " batch"]:
    """BLEU in 0..1, with one added to the matches and totals of orders 2 to 4 (Lin and Och, 2004).

    That is sacrebleu's `add-k`, which favours short outputs. To counter it, `reference_padding` is
    added to the reference's length in the brevity penalty.
    """
    matches = jax.vmap(_clipped_matches)(outputs.ids, outputs.mask, references.ids, references.mask)
    orders = jnp.arange(MAX_ORDER)[None]
    totals = jnp.maximum(outputs.lengths[:, None] - orders, 0)
    precisions = (matches + (orders > 0)) / jnp.maximum(totals + (orders > 0), 1)
    shortfall = (references.lengths + reference_padding) / jnp.maximum(outputs.lengths, 1) - 1
    return jnp.exp(jnp.log(precisions).mean(1) - jnp.maximum(shortfall, 0))
