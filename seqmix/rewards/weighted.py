"""The device rewards by name, as one value that can be passed to a compiled function."""

import jax.numpy as jnp
from flax import struct
from jax import Array
from jaxtyping import Float

from seqmix.metrics import ROUGES
from seqmix.rewards.alignment import edit_similarity
from seqmix.rewards.bleu import sentence_bleu
from seqmix.rewards.rouge import rouge_l, rouge_n
from seqmix.tokens import Sequences


class WeightedSum(struct.PyTreeNode):
    """Such as `WeightedSum({"bleu": 0.7, "rougeL": 0.3})`. The weights are traced."""

    weights: dict[str, float] = struct.field(default_factory=lambda: {"bleu": 1.0})
    reference_padding: float = 0.0

    def __call__(self, outputs: Sequences, references: Sequences) -> Float[Array, " batch"]:
        parts = (x * self._term(name, outputs, references) for name, x in self.weights.items())
        return sum(parts, jnp.zeros(len(outputs.lengths)))

    def _term(self, name: str, outputs: Sequences, references: Sequences) -> Array:
        if name == "bleu":
            return sentence_bleu(outputs, references, self.reference_padding)
        if name == "edit":
            return edit_similarity(outputs, references)
        order, recall = ROUGES[name]
        if order is None:
            return rouge_l(outputs, references, recall)
        return rouge_n(outputs, references, order, recall)
