"""Scores of text, on the host and without JAX."""

from seqmix.scoring.corpus import Score, score

__all__ = ["Score", "score"]
