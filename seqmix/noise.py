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


def _bits(
    key: Array, purpose: str, position: ArrayLike, shape: tuple[int, int]
) -> UInt32[Array, "batch unit"]:
    salt = jnp.uint32(zlib.crc32(purpose.encode()))
    for word in (*jax.random.key_data(key), jnp.uint32(position)):
        salt = _scramble(salt ^ word)
    rows, units = (jnp.arange(size, dtype=jnp.uint32) for size in shape)
    return _scramble(_scramble(salt ^ rows)[:, None] + units[None] * np.uint32(0x9E3779B9))


def uniform(
    key: Array, purpose: str, position: ArrayLike, shape: tuple[int, int]
) -> Float[Array, "batch unit"]:
    """Draws from [0, 1), in steps of 2^-24."""
    return (_bits(key, purpose, position, shape) >> 8).astype(jnp.int32) * np.float32(2**-24)


def dropout(
    x: Float[Array, "batch unit"], rate: float, key: Array | None, purpose: str, position: ArrayLike
) -> Float[Array, "batch unit"]:
    """Inverted dropout at one position. Without a key, as in decoding, it does nothing."""
    if key is None or rate == 0:
        return x
    keep = uniform(key, purpose, position, (x.shape[0], x.shape[1])) >= rate
    return jnp.where(keep, x / (1 - rate), 0)
