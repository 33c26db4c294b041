"""The options that the probes share."""

from argparse import ArgumentParser, Namespace
from typing import Any

from seqmix.errors import SeqmixError


def declare_inputs(parser: ArgumentParser, split: str) -> None:
    parser.add_argument("--stage", type=int, help="whose best weights to use; default: the last")
    parser.add_argument("--model", metavar="FILE.py:CLASS", help="for a run of your own model")
    parser.add_argument("--source", help=f"with --ref; default: the run's {split} data")
    parser.add_argument("--ref", action="append", help="repeat for more references")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def given_data(arguments: Namespace) -> dict[str, Any] | None:
    if bool(arguments.source) != bool(arguments.ref):
        raise SeqmixError("Give both --source and --ref, or neither.")
    return {"source": arguments.source, "target": arguments.ref} if arguments.ref else None
