"""What a run folder holds, and how it is read and written. docs/run-folder.md gives the format."""

from seqmix.store.folder import Manifest, RunFolder
from seqmix.store.weights import Best

__all__ = ["Best", "Manifest", "RunFolder"]
