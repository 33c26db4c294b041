"""Runs whose every probability is set by hand."""

from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from seqmix.data.tokenizers import Tokenizers
from seqmix.models import Weights


class Lookup(nn.Module):
    """The logits are the kernel's row for the last token or for the position, plus the bias."""

    size: int
    reads: str

    def setup(self):
        self.output = Weights(self.size, self.size)

    def encode(self, source, key):
        return jnp.zeros((len(source.lengths), self.size))

    def start(self, memory, max_length):
        return memory

    def embed(self, tokens):
        return jax.nn.one_hot(tokens, self.size)

    def step(self, memory, state, embedded, position, key):
        features = {"token": embedded, "position": memory.at[:, position].set(1), "nothing": memory}
        return state, features[self.reads]

    def readout(self):
        return self.output()


def lookup_run(run, tokenizer, reads, kernel=0.0, bias=0.0):
    size = len(tokenizer)
    weights = {"kernel": np.zeros((size, size)) + kernel, "bias": np.zeros(size) + bias}
    return replace(
        run,
        module=Lookup(size, reads),
        params={"output": jax.tree.map(jnp.float32, weights)},
        tokenizers=Tokenizers(tokenizer, tokenizer),
    )
