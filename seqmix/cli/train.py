"""Train a model. The same command again resumes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import seqmix
from seqmix.cli.output import table, write_lines


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path, help="a YAML file")
    parser.add_argument(
        "overrides",
        nargs="*",
        default=[],
        metavar="dotted.key=value",
        help="such as stages.0.epochs=2",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="the run folder")


def run(arguments: Namespace) -> None:
    from seqmix.config import read_config

    config = read_config(arguments.config, arguments.overrides)
    results = seqmix.fit(config, arguments.out).results
    splits = [split for split in ("valid", "test") if split in results[0]]
    header = ["stage", "updates", "best at", *(f"{s} {results[0][s]['metric']}" for s in splits)]
    rows = [
        [f"{r['stage']} {r['objective']}", r["steps"], r["best_step"]]
        + [r[split]["score"] for split in splits]
        for r in results
    ]
    write_lines([*table([header, *rows]), f"greedy; {results[0]['valid']['signature']}"])
