"""Training objectives: pure, arrays in and out, with their numbers traced.

Each chooses tokens, weighs them, and calls the one loss in `token_loss`.
"""

from seqmix.objectives.base import Objective, Outcome
from seqmix.objectives.curriculum import Curriculum, GoldChance
from seqmix.objectives.gold import CrossEntropy, EndToEnd, ScheduledSampling
from seqmix.objectives.policy import Mixer
from seqmix.objectives.token_loss import Targets, chunked_loss, log_likelihood, token_cross_entropy

__all__ = [
    "CrossEntropy",
    "Curriculum",
    "EndToEnd",
    "GoldChance",
    "Mixer",
    "Objective",
    "Outcome",
    "ScheduledSampling",
    "Targets",
    "chunked_loss",
    "log_likelihood",
    "token_cross_entropy",
]
