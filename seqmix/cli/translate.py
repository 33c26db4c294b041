"""Translate standard input: one line out for each line in."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import seqmix
from seqmix.cli.output import write_lines
from seqmix.errors import SeqmixError
from seqmix.metrics import ON_DEVICE

_STDIN = "standard input"
_SAMPLING = ("temperature", "top_k", "seed")
_OPTIONS = {  # that each way of decoding takes
    None: ("beam", "alpha"),
    "n_best": ("beam", "alpha"),
    "sample": _SAMPLING,
    "mbr": (*_SAMPLING, "utility"),
    "score": (),
}


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    declare_weights(parser)

    way = parser.add_argument_group("other ways to decode").add_mutually_exclusive_group()
    way.add_argument("--n-best", type=int, metavar="N", help="a JSON list of scored outputs a line")
    way.add_argument("--sample", action="store_true", default=None, help="draw each output")
    way.add_argument("--mbr", type=int, metavar="N", help="minimum Bayes risk over N samples")
    way.add_argument("--score", metavar="TARGETS", help="the log-probability of each given line")

    search = parser.add_argument_group("search")
    search.add_argument("--beam", type=int, metavar="N", help="default: 1, or twice --n-best")
    search.add_argument("--alpha", type=float, help="length penalty; default: 1")
    sampling = parser.add_argument_group("--sample and --mbr")
    sampling.add_argument("--temperature", type=float, help="default: 1, or 0.5 for --mbr")
    sampling.add_argument("--top-k", type=int, metavar="K", help="draw from the K likeliest tokens")
    sampling.add_argument("--seed", type=int, help="default: 0")
    sampling.add_argument("--utility", choices=ON_DEVICE, metavar="REWARD", help="default: bleu")


def declare_weights(parser: ArgumentParser) -> None:
    parser.add_argument("--stage", type=int, help="whose best weights to use; default: the last")
    parser.add_argument("--model", metavar="FILE.py:CLASS", help="for a run of your own model")


def run(arguments: Namespace) -> None:
    from seqmix.data.features import Scaler, read_features
    from seqmix.data.lines import decode_lines, stream_lines

    way, options = _way_and_options(arguments)
    model, stdin = seqmix.load(arguments.run, arguments.stage, arguments.model), sys.stdin.buffer
    if isinstance(model.tokenizers.source, Scaler):
        return _write(model, read_features(stdin.read(), _STDIN), way, arguments, options)
    if way in ("sample", "score"):  # the one counts repeated lines, and the other all of them
        return _write(model, decode_lines(stdin.read(), _STDIN), way, arguments, options)
    for first, lines in stream_lines(stdin, _STDIN):
        try:
            _write(model, lines, way, arguments, options)
        except SeqmixError as error:
            raise SeqmixError(
                f"Counting from line {first:,}: " * (first > 1) + str(error)
            ) from None


def _write(
    model: "seqmix.Run", lines: Any, way: str | None, arguments: Namespace, options: dict[str, Any]
) -> None:
    from seqmix.data.datasets import locate
    from seqmix.data.lines import read_counted

    match way:
        case "n_best":
            lists = model.n_best(lines, arguments.n_best, **options)
            write_lines(json.dumps([x._asdict() for x in xs], ensure_ascii=False) for xs in lists)
        case "sample":
            write_lines(text for (text,) in model.sample(lines, **options))
        case "mbr":
            write_lines(model.minimum_bayes_risk(lines, arguments.mbr, **options))
        case "score":
            targets = read_counted(locate(arguments.score), len(lines), _STDIN)
            write_lines(f"{x:.4f}" for x in model.log_probs(lines, targets))
        case _:
            write_lines(model.translate(lines, **options))


def _way_and_options(arguments: Namespace) -> tuple[str | None, dict[str, Any]]:
    """An option that would be ignored is refused."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    way = next((name for name in _OPTIONS if name in given), None)
    for name in given:
        owners = [_flag(owner) for owner, names in _OPTIONS.items() if name in names]
        if owners and name not in _OPTIONS[way]:
            raise SeqmixError(f"{_flag(name)} is for {' and '.join(owners)}, not {_flag(way)}.")
    return way, {name: given[name] for name in _OPTIONS[way] if name in given}


def _flag(name: str | None) -> str:
    return f"--{name.replace('_', '-')}" if name else "plain search"
