"""Corpus scores, through sacrebleu."""

from seqmix.scoring.corpus import Score, score

__all__ = ["Score", "score"]
