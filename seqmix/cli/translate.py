"""Translate standard input: one line out for each line in."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import seqmix
from seqmix.cli.output import write_lines


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument("--beam", type=int, default=1, metavar="N", help="default: 1, greedy")
    parser.add_argument("--alpha", type=float, default=1.0, help="length penalty; default: 1")
    parser.add_argument("--stage", type=int, help="whose best weights to use; default: the last")


def run(arguments: Namespace) -> None:
    from seqmix.data.lines import decode_lines

    model = seqmix.load(arguments.run, arguments.stage)
    lines = decode_lines(sys.stdin.buffer.read(), "standard input")
    write_lines(model.translate(lines, arguments.beam, arguments.alpha))
