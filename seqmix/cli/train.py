"""Train a model. The same command again resumes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import seqmix
from seqmix.cli.output import write_lines
from seqmix.tables import aligned


def declare(parser: ArgumentParser, out: str = "RUN") -> None:
    parser.add_argument("config", type=Path, help="a YAML file")
    parser.add_argument(
        "overrides",
        nargs="*",
        default=[],
        metavar="dotted.key=value",
        help="such as stages.0.epochs=2",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar=out, help="the folder to train in"
    )
    parser.add_argument("--tensorboard", action="store_true", help="also write event files")


def callback(arguments: Namespace) -> Any:
    from seqmix.tensorboard import TensorBoard

    return TensorBoard() if arguments.tensorboard else None


def run(arguments: Namespace) -> None:
    from seqmix.config import read_config

    config = read_config(arguments.config, arguments.overrides)
    results = seqmix.fit(config, arguments.out, callback=callback(arguments)).results

    from seqmix.training.hosts import is_leader

    if is_leader():
        _show(results)


def _show(results: list[dict[str, Any]]) -> None:
    splits = [key for key, value in results[0].items() if isinstance(value, dict)]
    header = ["stage", "updates", "best at", *(f"{s} {results[0][s]['metric']}" for s in splits)]
    rows = [
        [f"{r['stage']} {r['objective']}", r["steps"], r["best_step"]]
        + [r[split]["score"] for split in splits]
        for r in results
    ]
    write_lines([*aligned([header, *rows]), results[0]["valid"]["signature"]])
