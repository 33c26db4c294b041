"""Test whether systems' outputs score differently from a baseline's."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from seqmix.cli.output import write_lines
from seqmix.cli.score import declare_metric, read_scored
from seqmix.tables import aligned


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE")
    parser.add_argument("systems", type=Path, nargs="+", metavar="SYSTEM")
    declare_metric(parser)
    parser.add_argument("--test", choices=("randomisation", "bootstrap"), default="randomisation")
    parser.add_argument("--trials", type=int, default=10_000, help="default: 10,000")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="print an object for each SYSTEM")


def run(arguments: Namespace) -> None:
    from seqmix.scoring import compare

    names = arguments.systems
    (baseline, *systems), references = read_scored([arguments.baseline, *names], arguments.ref)
    options = ("metric", "tokenize", "words", "test", "trials", "seed")
    settings = {name: getattr(arguments, name) for name in options}
    results = compare(baseline, systems, references, **settings)
    named = list(zip(map(str, names), results, strict=True))
    if arguments.json:
        records = [{"system": name} | x._asdict() | x.score._asdict() for name, x in named]
        write_lines([json.dumps(records)])
        return
    first = results[0]
    rows: list[list[object]] = [
        ["", first.score.metric, "difference", "p", "p, Holm"],
        [str(arguments.baseline), first.score.score - first.difference, "", "", ""],
        *(
            [name, x.score.score, f"{x.difference:+.2f}", f"{x.p_value:.2g}", f"{x.p_holm:.2g}"]
            for name, x in named
        ),
    ]
    method = f"{arguments.test}, {arguments.trials:,} trials, two-sided; {first.score.signature}"
    write_lines([*aligned(rows), method])
