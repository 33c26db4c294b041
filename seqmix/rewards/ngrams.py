"""Counting n-grams by comparing all pairs of positions.

An n-gram is known by where it starts in a reference. The work is then linear in the output's padded
width, which is large when tokens hold several words.
"""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Int

from seqmix.tokens import Sequences


def _equal(a: Sequences, b: Sequences, orders: int) -> list[Bool[Array, "i j"]]:
    """For each order from 1, whether the n-gram at `a[i]` is the one at `b[j]`."""
    same = [(a.ids[:, None] == b.ids[None]) & a.mask[:, None] & b.mask[None]]
    for _ in range(orders - 1):
        same.append(same[-1] & jnp.pad(same[-1][1:, 1:], ((0, 1), (0, 1))))
    return same


def counts_in(text: Sequences, reference: Sequences, orders: int) -> Int[Array, "order word"]:
    """How often `text` has each of the reference's n-grams."""
    return jnp.stack([same.sum(1) for same in _equal(reference, text, orders)])


def repeats(reference: Sequences, orders: int) -> Int[Array, "order word"]:
    """How often each n-gram has come before. It is matched if the output has it more often."""
    return jnp.stack([jnp.tril(same, -1).sum(1) for same in _equal(reference, reference, orders)])
