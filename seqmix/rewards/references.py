"""From the maths for one output to a batch, with one reference each or several."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from seqmix.tokens import Sequences

Comparison = Callable[[Sequences, Sequences], Float[Array, ""]]


def against_all(
    compare: Comparison, outputs: Sequences, references: Sequences
) -> Float[Array, " batch"]:
    """`compare(output, its references)` for each row."""
    if references.ids.ndim == outputs.ids.ndim:
        references = jax.tree.map(lambda x: x[:, None], references)
    return jax.vmap(compare)(outputs, references)


def against_best(
    compare: Comparison, outputs: Sequences, references: Sequences
) -> Float[Array, " batch"]:
    """The highest `compare(output, one of its references)` for each row."""

    def best(output: Sequences, references: Sequences) -> Array:
        scores = jax.vmap(partial(compare, output))(references)
        return jnp.where(references.lengths > 0, scores, 0).max()

    return against_all(best, outputs, references)
