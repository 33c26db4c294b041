"""ROUGE-N and ROUGE-L (Lin, 2004). Of several references, the one that scores highest counts."""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from seqmix.rewards.alignment import common_length
from seqmix.rewards.ngrams import counts_in, repeats
from seqmix.rewards.references import against_best
from seqmix.tokens import Sequences


def rouge_n(
    outputs: Sequences, references: Sequences, order: int = 2, recall: bool = False
) -> Float[Array, " batch"]:
    """The F score of the n-grams in common, or else their recall."""

    def compare(output: Sequences, reference: Sequences) -> Array:
        common = (repeats(reference, order) < counts_in(output, reference, order))[-1].sum()
        totals = (jnp.maximum(text.lengths - order + 1, 0) for text in (output, reference))
        return _overlap(recall, common, *totals)

    return against_best(compare, outputs, references)


def rouge_l(
    outputs: Sequences, references: Sequences, recall: bool = False
) -> Float[Array, " batch"]:
    """The F score of the longest common subsequence, or else its recall."""

    def compare(output: Sequences, reference: Sequences) -> Array:
        return _overlap(recall, common_length(output, reference), output.lengths, reference.lengths)

    return against_best(compare, outputs, references)


def _overlap(recall: bool, common: Array, in_output: Array, in_reference: Array) -> Array:
    return common / jnp.maximum(in_reference if recall else (in_output + in_reference) / 2, 1)
