"""What a run folder holds, and how it is read and written. docs/run-folder.md gives the format."""

from seqmix.store.evidence import Evidence, Example
from seqmix.store.folder import BEAM, Manifest, RunFolder
from seqmix.store.sweep import Entry, SweepFolder
from seqmix.store.weights import Best

__all__ = ["BEAM", "Best", "Entry", "Evidence", "Example", "Manifest", "RunFolder", "SweepFolder"]
