"""Translate a file or standard input: one line out for each line in."""

import io
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import seqmix
from seqmix.cli.output import write_lines
from seqmix.errors import SeqmixError
from seqmix.metrics import ON_DEVICE
from seqmix.opening import open_bytes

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
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="default: standard input")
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
    from seqmix.data.datasets import locate
    from seqmix.data.features import Scaler, read_features
    from seqmix.data.lines import all_lines, refuse_table, stream_lines
    from seqmix.store import RunFolder

    way, options = _way_and_options(arguments)
    model = seqmix.load(arguments.run, arguments.stage, arguments.model)
    name = arguments.source or "standard input"
    last = len(model.config.stages) - 1
    if arguments.stage is None and not RunFolder(model.path).has_finished(last):
        print(f"The run has not finished, and has got to stage {model.stage}.", file=sys.stderr)

    def blocks() -> Iterator[tuple[int, Any]]:
        with (
            open_bytes(locate(name)) if arguments.source else nullcontext(sys.stdin.buffer) as file
        ):
            if isinstance(model.tokenizers.source, Scaler):
                yield 1, read_features(io.BytesIO(file.read()), name)  # NumPy seeks in a real file
            elif way in ("sample", "score"):  # these count repeated lines, or all lines
                if lines := all_lines(file, name):
                    yield 1, lines
            else:
                yield from stream_lines(file, name)

    refuse_table(Path(name))
    if way != "score":
        _results(model, [], way, arguments, options)  # a wrong option must not wait for the input
    first = 0
    for first, lines in blocks():
        try:
            write_lines(_results(model, lines, way, arguments, options))
        except SeqmixError as error:
            raise SeqmixError(
                f"{name}{f', counting from line {first:,}' * (first > 1)}: {error}"
            ) from None
    if not first:
        raise SeqmixError(f"No text in {name}.")


def _results(
    model: "seqmix.Run", lines: Any, way: str | None, arguments: Namespace, options: dict[str, Any]
) -> list[str]:
    from seqmix.data.datasets import locate
    from seqmix.data.lines import align, read_counted, read_lines

    match way:
        case "n_best":
            lists = model.n_best(lines, arguments.n_best, **options)
            return [json.dumps([x._asdict() for x in xs], ensure_ascii=False) for xs in lists]
        case "sample":
            return [text for (text,) in model.sample(lines, **options)]
        case "mbr":
            return model.minimum_bayes_risk(lines, arguments.mbr, **options)
        case "score":
            path = locate(arguments.score)
            if isinstance(lines, list):
                lines, targets = align([lines, read_lines(path)], ["the source", path])
            else:
                targets = read_counted(path, len(lines), "the source")
            return [f"{x:.4f}" for x in model.log_probs(lines, targets)]
    return model.translate(lines, **options)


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
