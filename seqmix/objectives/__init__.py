"""Training objectives: pure, arrays in and out, with their numbers traced."""

from seqmix.objectives.baselines import HeadBaseline, NoBaseline
from seqmix.objectives.curriculum import Curriculum
from seqmix.objectives.methods import CrossEntropy, Mixer, Objective

__all__ = ["CrossEntropy", "Curriculum", "HeadBaseline", "Mixer", "NoBaseline", "Objective"]
