"""From a saved run to translations."""

from seqmix.inference.run import Run, load
from seqmix.inference.translator import OutputLimit, Translator

__all__ = ["OutputLimit", "Run", "Translator", "load"]
