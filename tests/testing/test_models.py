"""The contract suite catches each kind of faulty model, and says what is wrong."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import pytest

from seqmix.models import Weights
from seqmix.testing import check_model


class Faulty(nn.Module):
    """Adds the source's mean embedding to the last token's."""

    source_size: int
    target_size: int
    fault: str = ""

    def setup(self):
        partitioned = nn.with_partitioning(nn.initializers.normal(1), ("tokens", None))
        self.source_embedding = nn.Embed(self.source_size, 4, embedding_init=partitioned)
        self.target_embedding = nn.Embed(self.target_size, 4)
        self.output = Weights(4, self.target_size)

    def encode(self, source, key):
        mask = source.mask | (self.fault == "no mask")
        lengths = source.lengths if self.fault == "divides by 0" else jnp.maximum(source.lengths, 1)
        mean = (self.source_embedding(source.ids) * mask[..., None]).sum(1) / lengths[:, None]
        return mean - mean.mean(0, keepdims=True) if self.fault == "batch norm" else mean

    def start(self, memory, max_length):
        return jnp.zeros(()) if self.fault == "shared state" else jnp.zeros(len(memory))

    def lengthen(self, state, max_length):
        return state + (self.fault == "forgets")

    def embed(self, tokens):
        positions = jnp.indices(tokens.shape)[-1, ..., None]
        return self.target_embedding(tokens) + positions * (self.fault == "positions")

    def step(self, memory, state, embedded, position, key):
        return state, embedded + memory * (self.fault != "blind")

    def parallel(self, memory, embedded, lengths, key):
        features = embedded + memory[:, None] * (self.fault != "blind")
        if self.fault == "own dropout" and key is not None:
            return features * jax.random.bernoulli(key, 0.5, features.shape)
        return jnp.roll(features, -1, 1) if self.fault == "peeks" else features

    def readout(self):
        return tuple(self.output()) if self.fault == "tuple" else self.output()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("no mask", "what lies past a source's length changes it"),
        ("batch norm", "changes when the row is alone"),
        ("divides by 0", "never divide by a length that may be 0"),
        ("shared state", r"for 5 sources, state has shape \(\)"),
        ("own dropout", "they draw different dropout masks"),
        ("peeks", "(?s)they differ.*those for position 0 do"),
        ("positions", "an embedding depends on its place"),
        ("blind", "they are the same for other sources"),
        ("forgets", "(?s)`lengthen` must.*they differ"),
        ("tuple", "does not give an Affine"),
    ],
)
def test_a_fault_is_put_in_plain_words(fault, message):
    with pytest.raises(AssertionError, match=message):
        check_model(Faulty, fault=fault)


def test_without_a_fault_it_passes_but_not_as_an_instance():
    check_model(Faulty)
    with pytest.raises(AssertionError, match="Pass the model's class"):
        check_model(Faulty(3, 3))
