"""Picking tokens from logits in two rounds: first a block of the vocabulary, then a token in it.

Only a plain sum or maximum then touches the whole vocabulary. `jax.random.categorical`, `argmax`
and `top_k` each cost a CPU as much as the product that made the logits, or more.
"""

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from seqmix.products import Affine

BLOCK = 64

Blocks = Float[Array, "batch block token"]


def pad_to_blocks(readout: Affine) -> Affine:
    """The readout with impossible tokens added, up to a whole number of blocks."""
    extra = -len(readout.bias) % BLOCK
    return Affine(
        jnp.pad(readout.kernel, ((0, 0), (0, extra))),
        jnp.pad(readout.bias, (0, extra), constant_values=-jnp.inf),
    )


def _blocks(logits: Array) -> Blocks:
    return logits.reshape(len(logits), -1, BLOCK)


def _take(blocks: Blocks, chosen: Int[Array, " batch"]) -> Float[Array, "batch token"]:
    return blocks[jnp.arange(len(blocks)), chosen]


def argmax(logits: Float[Array, "batch vocabulary"]) -> Int[Array, " batch"]:
    blocks = _blocks(logits)
    block = blocks.max(-1).argmax(-1)
    return block * BLOCK + _take(blocks, block).argmax(-1)


def largest(values: Array, k: int) -> tuple[Array, Array]:
    """`lax.top_k`, kept whole: where a result is sliced further, a CPU would sort every row."""
    return lax.optimization_barrier(tuple(lax.top_k(values, min(k, values.shape[-1]))))


def top_k(logits: Float[Array, "batch vocabulary"], k: int) -> tuple[Array, Array]:
    """The `k` largest logits and their tokens. They lie in the `k` blocks of largest maximum."""
    blocks = _blocks(logits)
    _, chosen = largest(blocks.max(-1), k)
    candidates = jnp.take_along_axis(blocks, chosen[..., None], 1).reshape(len(logits), -1)
    values, places = largest(candidates, k)
    return values, jnp.take_along_axis(chosen, places // BLOCK, 1) * BLOCK + places % BLOCK


def _invert_cdf(mass: Float[Array, "batch n"], uniform: Float[Array, " batch"]) -> Array:
    """The first place whose running sum passes the draw; never one of no mass, despite rounding."""
    running = mass.cumsum(-1)
    places = jnp.arange(mass.shape[1])[None]
    last_possible = jnp.where(mass > 0, places, 0).max(-1, keepdims=True)
    passed = (running > uniform[:, None] * running[:, -1:]) & (mass > 0)
    return jnp.where(passed, places, last_possible).min(-1)


def draw(
    logits: Float[Array, "batch vocabulary"], uniforms: Float[Array, "batch 2"]
) -> Int[Array, " batch"]:
    """A token from `softmax(logits)` for each row."""
    blocks = _blocks(logits)
    peak = logits.max(-1, keepdims=True)
    block = _invert_cdf(jnp.exp(blocks - peak[..., None]).sum(-1), uniforms[:, 0])
    return block * BLOCK + _invert_cdf(jnp.exp(_take(blocks, block) - peak), uniforms[:, 1])
