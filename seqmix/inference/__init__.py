"""From a saved run to translations."""

from seqmix.inference.batching import OutputLimit
from seqmix.inference.run import Run, load
from seqmix.inference.translator import Output, Translator

__all__ = ["Output", "OutputLimit", "Run", "Translator", "load"]
