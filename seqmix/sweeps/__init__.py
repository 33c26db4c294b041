"""Many runs from one config: what they share, how they fill the hardware, and Slurm."""

from seqmix.sweeps.preview import preview
from seqmix.sweeps.running import sweep
from seqmix.sweeps.slurm import submit

__all__ = ["preview", "submit", "sweep"]
