"""Sentence-level rewards in 0..1, on the device. They see word hashes, never token ids.

Each takes outputs of [batch, word], and references of [batch, word] or [batch, reference, word].
A reference without words counts as absent.
"""

from seqmix.rewards.alignment import edit_similarity
from seqmix.rewards.bleu import sentence_bleu
from seqmix.rewards.rouge import rouge_l, rouge_n
from seqmix.rewards.weighted import WeightedSum
from seqmix.rewards.words import spell_words

__all__ = ["WeightedSum", "edit_similarity", "rouge_l", "rouge_n", "sentence_bleu", "spell_words"]
