"""The parts that every model has: its embeddings, its readout and its affine maps."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int

from seqmix.noise import dropout
from seqmix.products import Affine
from seqmix.tokens import Sequences, Source

EMBEDDING_SPREAD = 0.1
EMBEDDING_INIT = nn.initializers.normal(EMBEDDING_SPREAD)
_KERNEL_INIT = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")


class Weights(nn.Module):
    """Owns the parameters of an affine map, and hands them out as a value."""

    inputs: int
    outputs: int

    @nn.compact
    def __call__(self) -> Affine:
        return Affine(
            self.param("kernel", _KERNEL_INIT, (self.inputs, self.outputs)),
            self.param("bias", nn.initializers.zeros, (self.outputs,)),
        )


class SourceEmbedding(nn.Module):
    """Looks tokens up. Projects features, and tells the cells of a grid apart."""

    size: int
    width: int

    @nn.compact
    def __call__(self, source: Source) -> Float[Array, "time batch width"]:
        if isinstance(source, Sequences):
            table = self.param("embedding", EMBEDDING_INIT, (self.size, self.width))
            return jnp.take(table, source.ids.T, axis=0)
        cells = self.param("cells", EMBEDDING_INIT, (source.width, self.width))
        projected = Weights(self.size, self.width, name="projection")()(source.vectors)
        return EMBEDDING_SPREAD * projected.swapaxes(0, 1) + cells[:, None]


class EncoderDecoder(nn.Module):
    """The two ends of a model. A subclass adds `encode`, `start` and `step`."""

    source_size: int
    target_size: int
    width: int = 256
    dropout: float | Array = 0.0

    def setup(self) -> None:
        self.source_embedding = SourceEmbedding(self.source_size, self.width)
        self.target_embedding = nn.Embed(
            self.target_size, self.width, embedding_init=EMBEDDING_INIT
        )
        self.output = Weights(self.width, self.target_size)

    def embed(self, tokens: Int[Array, "*rows"]) -> Float[Array, "*rows width"]:
        return self.target_embedding(tokens)

    def readout(self) -> Affine:
        return self.output()

    def drop(
        self,
        x: Float[Array, "time batch width"],
        key: Array | None,
        purpose: str,
        first: Array | int = 0,
    ) -> Array:
        """Dropout at the positions from `first` on."""
        return dropout(x.swapaxes(0, 1), self.dropout, key, purpose, first).swapaxes(0, 1)


def normalise(x: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + 1e-5)


def attention_weights(scores: Array, mask: Bool[Array, "..."]) -> Array:
    """A filler row has no position to attend to, and minus infinity would make it NaN."""
    return nn.softmax(jnp.where(mask, scores, -1e9))
