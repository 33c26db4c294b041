"""Sentence-level rewards on the device. They see word hashes, never token ids."""

from seqmix.rewards.bleu import sentence_bleu
from seqmix.rewards.words import spell_words

__all__ = ["sentence_bleu", "spell_words"]
