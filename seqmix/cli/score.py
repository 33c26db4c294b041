"""Score a file of outputs against its references."""

import json
from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path
from typing import get_args

from seqmix.cli.output import write_lines
from seqmix.metrics import NAMES
from seqmix.words import Tokenize, Words

Texts = list[list[str]]


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("output", type=Path, metavar="OUTPUT")
    declare_metric(parser)
    parser.add_argument("--json", action="store_true", help="print metric, score and signature")


def declare_metric(parser: ArgumentParser) -> None:
    parser.add_argument("--ref", action="append", required=True, help="repeat for more references")
    parser.add_argument(
        "--metric", choices=NAMES, default="bleu", metavar="METRIC", help=", ".join(NAMES)
    )
    parser.add_argument(
        "--tokenize", choices=get_args(Tokenize), default="13a", help="`none` for tokenised files"
    )
    parser.add_argument("--words", choices=get_args(Words), help="how ROUGE and edit split text")


def read_scored(outputs: list[Path], references: list[str]) -> tuple[Texts, Texts]:
    from seqmix.data.datasets import locate
    from seqmix.data.lines import read_aligned, refuse_blank

    texts = read_aligned(*outputs, *map(locate, references))
    refuse_blank(chain(*texts[len(outputs) :]), " or ".join(references))
    return texts[: len(outputs)], texts[len(outputs) :]


def run(arguments: Namespace) -> None:
    from seqmix.scoring import score

    (outputs,), references = read_scored([arguments.output], arguments.ref)
    result = score(outputs, references, arguments.metric, arguments.tokenize, arguments.words)
    text = f"{result.metric} {result.score:.2f} ({result.signature})"
    write_lines([json.dumps(result._asdict()) if arguments.json else text])
