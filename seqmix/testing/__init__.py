"""The contract suites that seqmix's own tests use, for checking parts of your own."""

from seqmix.testing.models import check_model
from seqmix.testing.optimizers import check_optimizer

__all__ = ["check_model", "check_optimizer"]
