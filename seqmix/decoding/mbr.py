"""Minimum Bayes risk: of several samples, the one that agrees best with the others."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from seqmix.tokens import Sequences

Utility = Callable[[Sequences, Sequences], Float[Array, " batch"]]

_COMPARISONS_AT_ONCE = 2**22  # of one word with another


def expected_utility(utility: Utility, samples: Sequences) -> Float[Array, "batch sample"]:
    """Each sample's mean utility with each of the others as its reference. The highest wins.

    Args:
        utility: Any of `seqmix.rewards`.
        samples: Word hashes, [batch, sample, word], with at least two samples a source.
    """
    rows, count = samples.lengths.shape

    def against_the_others(place: Array) -> Array:
        row, own = place // count, place % count
        others = jax.tree.map(lambda x: jnp.asarray(x)[row], samples)
        copies = jax.tree.map(lambda x: jnp.broadcast_to(x[own], x.shape), others)
        return utility(copies, others).mean(where=jnp.arange(count) != own)

    at_once = max(_COMPARISONS_AT_ONCE // (count * samples.width**2), 1)
    means = lax.map(against_the_others, jnp.arange(rows * count), batch_size=at_once)
    return means.reshape(rows, count)
