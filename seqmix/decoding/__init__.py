"""Ways to get tokens from any model that follows the protocol."""

from seqmix.decoding.beam import Hypotheses, beam_search
from seqmix.decoding.rollout import Rollout, greedy, rollout, sampler

__all__ = ["Hypotheses", "Rollout", "beam_search", "greedy", "rollout", "sampler"]
