"""Ways to get tokens from any model that follows the protocol."""

from seqmix.decoding.beam import Hypotheses, beam_search
from seqmix.decoding.mbr import expected_utility
from seqmix.decoding.rollout import Chooser, Rollout, generate, likeliest, rollout, sampler

__all__ = [
    "Chooser",
    "Hypotheses",
    "Rollout",
    "beam_search",
    "expected_utility",
    "generate",
    "likeliest",
    "rollout",
    "sampler",
]
