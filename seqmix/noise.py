"""Random numbers addressed by key, purpose, row, position and unit.

A draw is a hash of its address. It is the same one step at a time or in one pass, whatever the
padding, and it fuses into the arithmetic that uses it, which `jax.random` on a CPU does not.
"""

import zlib

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float, UInt32


def _scramble(x: Array) -> Array:
    """MurmurHash3's 32-bit finaliser: a bijection in which every bit flips every other."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def uniform(
    key: Array,
    purpose: str,
    position: ArrayLike,
    shape: tuple[int, int],
    rows: UInt32[Array, " batch"] | None = None,
) -> Float[Array, "batch unit"]:
    """Draws from [0, 1), in steps of 2^-24. `rows` addresses rows otherwise than by place."""
    salt = jnp.uint32(zlib.crc32(purpose.encode()))
    for word in (*jax.random.key_data(key), jnp.uint32(position)):
        salt = _scramble(salt ^ word)
    places, units = (jnp.arange(size, dtype=jnp.uint32) for size in shape)
    salts = _scramble(salt ^ (places if rows is None else rows))
    bits = _scramble(salts[:, None] + units[None] * np.uint32(0x9E3779B9))
    return (bits >> 8).astype(jnp.int32) * np.float32(2**-24)


def dropout(
    x: Array, rate: float | Array, key: Array | None, purpose: str, position: ArrayLike = 0
) -> Array:
    """Inverted dropout on [batch, unit] at `position`, or on [batch, time, unit] from there on.

    Without a key, as in decoding, it does nothing. Each use in a model needs its own `purpose`.
    """
    if key is None or (not isinstance(rate, Array) and rate == 0):
        return x
    if x.ndim == 3:
        drop_at = jax.vmap(lambda x, t: dropout(x, rate, key, purpose, t), (1, 0), 1)
        return drop_at(x, position + jnp.arange(x.shape[1]))
    rows, units = x.shape
    is_kept = uniform(key, purpose, position, (rows, units)) >= rate
    return jnp.where(is_kept, x * (1 / (1 - rate)), 0)
