"""Counting n-grams with sets of positions, which are held as bits.

Only words are compared, each of a reference with each of a text. An n-gram is wherever its first
word is, and its second word is one place on, and so forth: shifts and ANDs of those sets.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Int, UInt32

from seqmix.tokens import Sequences

_BITS = 32


def counts_in(text: Sequences, reference: Sequences, orders: int) -> Int[Array, "order word"]:
    """How often `text` has each of the reference's n-grams."""
    return _counts(text, reference, orders, text.lengths)


def repeats(reference: Sequences, orders: int) -> Int[Array, "order word"]:
    """How often each n-gram has come before. It is matched if the output has it more often."""
    return _counts(reference, reference, orders, jnp.arange(reference.width)[None])


def _counts(text: Sequences, reference: Sequences, orders: int, before: Array) -> Array:
    """Of the n-grams in `text` that start before this position."""
    if not 1 <= orders <= _BITS:
        raise ValueError(f"An n-gram's order must be from 1 to {_BITS}, not {orders}.")
    stride = _BITS - (orders - 1)  # windows overlap, so each holds the n-grams that start in it
    starts = np.arange(0, text.width, stride)[:, None]
    windows = jnp.asarray(text.ids)[np.minimum(starts + np.arange(_BITS), text.width - 1)]
    bits = np.uint32(1) << np.arange(_BITS, dtype=np.uint32)
    places = jnp.where(windows[..., None] == reference.ids[None, None], bits[None, :, None], 0)
    words = places.sum(1) & _lowest(text.lengths - starts) * reference.mask[None]

    found, counts = _lowest(jnp.minimum(before - starts, stride)), []
    for shift in range(orders):
        found &= jnp.pad(words, ((0, 0), (0, shift)))[:, shift:] >> shift
        counts.append(lax.population_count(found).sum(0))
    return jnp.stack(counts).astype(jnp.int32)


def _lowest(count: Array) -> UInt32[Array, "..."]:
    """That many low bits. XLA defines a shift past the last bit as zero."""
    return ~(jnp.uint32(2**_BITS - 1) << jnp.maximum(count, 0).astype(jnp.uint32))
