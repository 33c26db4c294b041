"""The one loss behind every objective: a sum over real tokens, a chunk of logits at a time.

The vocabulary projection is more than half of a step's arithmetic. Here padding never reaches it,
and a chunk's gradient is taken while its logits are in the cache, so memory does not grow with
tokens times vocabulary.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jax.tree_util import Partial
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int

from seqmix.axes import batch_shards, shard_rows
from seqmix.compaction import for_groups
from seqmix.products import Affine, matmul_gradients, transposed

Labels = Any  # a pytree with an entry for each token
ChunkLoss = Callable[[Float[Array, "token vocabulary"], Labels], tuple[Array, Array]]

CHUNK = 256


class Targets(NamedTuple):
    tokens: Int[Array, "*tokens"]
    weights: Float[Array, "*tokens"]
    smoothing: Float[Array, "*tokens"]
    temperature: Float[Array, "*tokens"]

    @classmethod
    def of(
        cls,
        tokens: Array,
        weights: ArrayLike = 1.0,
        smoothing: ArrayLike = 0.0,
        temperature: ArrayLike = 1.0,
    ) -> Self:
        numbers = weights, smoothing, temperature
        return cls(tokens, *(jnp.broadcast_to(x, tokens.shape) for x in numbers))


@Partial
def weighted_cross_entropy(logits: Array, targets: Targets) -> tuple[Array, Array]:
    """Each token's weighted, smoothed loss, and its plain negative log-probability."""
    logits = logits * (1 / targets.temperature)[:, None]
    log_total = jax.nn.logsumexp(logits, -1)
    surprisal = log_total - jnp.take_along_axis(logits, targets.tokens[:, None], 1)[:, 0]
    smoothed = (1 - targets.smoothing) * surprisal + targets.smoothing * (
        log_total - logits.mean(-1)
    )
    return targets.weights * smoothed, surprisal


@jax.custom_vjp
def chunked_loss(
    loss: ChunkLoss,
    readout: Affine,
    features: Float[Array, "batch time width"],
    labels: Labels,
    real: Bool[Array, "batch time"],
) -> tuple[Array, Float[Array, "batch time"]]:
    """Sum the first result of `loss(readout(features), labels)` over the `real` tokens.

    Also returns its second result, a diagnostic for each token. Only the sum is differentiable, and
    only in `readout` and `features`. `loss` is a callable pytree, so it can hold traced values.
    """
    return _by_shard(loss, readout, features, labels, real)[0]


def _by_shard(
    loss: ChunkLoss, readout: Affine, features: Array, labels: Labels, real: Array
) -> tuple[tuple[Array, Array], tuple[Affine, Array]]:
    """Where devices share a batch, each makes its chunks from its own rows."""
    shards, rows = batch_shards(), len(real)
    if shards == 1:
        return _loss_and_gradients(loss, readout, features, labels, real)

    def split(x: Array) -> Array:
        padded = jnp.pad(x, [(0, -rows % shards)] + [(0, 0)] * (x.ndim - 1), mode="edge")
        return padded.reshape(shards, -1, *x.shape[1:])

    def join(x: Array) -> Array:
        return x.reshape(-1, *x.shape[2:])[:rows]

    real = jnp.pad(real, ((0, -rows % shards), (0, 0))).reshape(shards, -1, real.shape[1])
    parts = shard_rows((*jax.tree.map(split, (features, labels)), real))
    (totals, diagnostics), (d_readouts, d_features) = jax.vmap(
        partial(_loss_and_gradients, loss, readout)
    )(*parts)
    d_readout = jax.tree.map(lambda d: d.sum(0), d_readouts)
    return (totals.sum(), join(diagnostics)), (d_readout, join(d_features))


def _loss_and_gradients(
    loss: ChunkLoss, readout: Affine, features: Array, labels: Labels, real: Array
) -> tuple[tuple[Array, Array], tuple[Affine, Array]]:
    flat_features, labels = jax.tree.map(
        lambda x: jnp.reshape(jnp.asarray(x), (real.size, *x.shape[2:])), (features, labels)
    )
    flipped = transposed(readout.kernel)

    def add_chunk(read: Array, write: Array, sums: Any) -> Any:
        total, diagnostics, d_readout, d_features = sums
        x, chunk_labels = jax.tree.map(lambda x: x[read], (flat_features, labels))
        losses, pull, diagnostic = jax.vjp(
            lambda logits: loss(logits, chunk_labels), readout(x), has_aux=True
        )
        counted = (write < real.size).astype(losses.dtype)
        (d_logits,) = pull(counted)
        d_bias = counted @ d_logits  # a CPU sums down columns several times slower
        d_x, d_kernel = matmul_gradients(x, flipped, d_logits)
        return (
            total + counted @ losses,
            diagnostics.at[write].set(diagnostic, mode="drop"),
            Affine(d_readout.kernel + d_kernel, d_readout.bias + d_bias),
            d_features.at[write].set(d_x, mode="drop"),
        )

    zeros = optax.tree.zeros_like((0, real.ravel(), readout, flat_features), jnp.float32)
    total, diagnostics, d_readout, d_features = for_groups(real.ravel(), CHUNK, add_chunk, zeros)
    d_readout = jax.tree.map(lambda d, x: d.astype(x.dtype), d_readout, readout)
    return (total, diagnostics.reshape(real.shape)), (d_readout, d_features.reshape(features.shape))


def _scale_gradients(gradients: Any, cotangents: tuple[Array, Array]) -> Any:
    scaled = jax.tree.map(lambda d: (d * cotangents[0]).astype(d.dtype), gradients)
    return None, *scaled, None, None


chunked_loss.defvjp(_by_shard, _scale_gradients)


def token_cross_entropy(
    readout: Affine, features: Array, targets: Targets, real: Array
) -> tuple[Array, Float[Array, "batch time"]]:
    """The weighted sum over the `real` tokens, and each one's plain negative log-probability."""
    return chunked_loss(weighted_cross_entropy, readout, features, targets, real)


def log_likelihood(
    readout: Affine, features: Array, tokens: Array, real: Array, temperature: ArrayLike = 1.0
) -> Float[Array, " batch"]:
    """Each row's log-probability of its `real` tokens, without a gradient."""
    inputs, targets = (
        lax.stop_gradient((readout, features)),
        Targets.of(tokens, temperature=temperature),
    )
    return -token_cross_entropy(*inputs, targets, real)[1].sum(1)
