"""The options that the probes share."""

from argparse import ArgumentParser, Namespace
from typing import Any

from seqmix.cli.translate import declare_weights
from seqmix.errors import SeqmixError


def declare_inputs(parser: ArgumentParser, split: str) -> None:
    declare_weights(parser)
    parser.add_argument("--source", help=f"with --ref; default: the run's {split} data")
    parser.add_argument("--ref", action="append", help="repeat for more references")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def given_data(arguments: Namespace) -> dict[str, Any] | None:
    if bool(arguments.source) != bool(arguments.ref):
        raise SeqmixError("Give both --source and --ref, or neither.")
    return {"source": arguments.source, "target": arguments.ref} if arguments.ref else None
