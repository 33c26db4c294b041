"""Train sequence-to-sequence models on the score they are judged by."""

import importlib
from typing import TYPE_CHECKING, Any

from seqmix.errors import DivergedError, SeqmixError

if TYPE_CHECKING:
    from seqmix import optim
    from seqmix.config import Config
    from seqmix.inference import Run, load
    from seqmix.reports import Report, read_report
    from seqmix.sweeps import sweep
    from seqmix.training import fit

__version__ = "0.4.1"
__all__ = [
    "Config",
    "DivergedError",
    "Report",
    "Run",
    "SeqmixError",
    "fit",
    "load",
    "optim",
    "read_report",
    "sweep",
]

_HOMES = {
    "Config": "config",
    "Run": "inference",
    "load": "inference",
    "fit": "training",
    "sweep": "sweeps",
    "Report": "reports",
    "read_report": "reports",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `seqmix score` and `seqmix.optim` load only what they need."""
    if name == "optim":
        return importlib.import_module("seqmix.optim")
    if name in _HOMES:
        return getattr(importlib.import_module(f"seqmix.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'seqmix' has no attribute {name!r}")
