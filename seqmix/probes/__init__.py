"""Measurements of a saved run that help to say why a method works."""

from seqmix.probes.exposure import Exposure, Gap, exposure_bias
from seqmix.probes.exposure_plot import plot_exposure
from seqmix.probes.variance import GradientNoise, gradient_variance

__all__ = [
    "Exposure",
    "Gap",
    "GradientNoise",
    "exposure_bias",
    "gradient_variance",
    "plot_exposure",
]
