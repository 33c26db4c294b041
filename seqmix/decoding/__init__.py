"""Ways to get tokens from any model that follows the protocol."""

from seqmix.decoding.beam import Hypotheses, beam_search
from seqmix.decoding.rollout import Chooser, Rollout, greedy, likeliest, rollout, sampler

__all__ = [
    "Chooser",
    "Hypotheses",
    "Rollout",
    "beam_search",
    "greedy",
    "likeliest",
    "rollout",
    "sampler",
]
