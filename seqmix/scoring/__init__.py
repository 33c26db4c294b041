"""Scores of text, on the host and without JAX."""

from seqmix.scoring.corpus import Score, score
from seqmix.scoring.significance import Comparison, compare

__all__ = ["Comparison", "Score", "compare", "score"]
