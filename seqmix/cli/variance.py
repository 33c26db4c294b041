"""Measure the noise of a run's policy gradient under each baseline."""

import json
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import seqmix
from seqmix.cli.output import write_lines
from seqmix.cli.probing import declare_inputs, given_data
from seqmix.tables import aligned


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    declare_inputs(parser, "training")
    parser.add_argument("--baseline", action="append", dest="baselines", help="default: each")
    parser.add_argument("--batches", type=int, help="for each baseline; default: 200")
    parser.add_argument("--reward", help="default: the run's, or bleu")
    parser.add_argument("--temperature", type=float, help="default: the run's, or 1")
    parser.add_argument("--seed", type=int, help="default: 0")


def run(arguments: Namespace) -> None:
    from seqmix.probes import gradient_variance

    names, data = ("baselines", "batches", "reward", "temperature", "seed"), given_data(arguments)
    options = {name: x for name in names if (x := getattr(arguments, name)) is not None}
    model = seqmix.load(arguments.run, arguments.stage, arguments.model)
    results = gradient_variance(model, data, **options)
    if arguments.json:
        return write_lines([json.dumps([_record(result) for result in results])])
    header = ["baseline", "samples", "variance", "signal to noise", "seconds", "ratio a second"]
    rows = [
        [
            x.baseline,
            x.samples,
            f"{x.variance:.3g}",
            f"{x.signal_to_noise:.2g} ± {x.standard_error:.2g}",
            f"{x.seconds:.3g}",
            f"{x.signal_to_noise_per_second:.2g}",
        ]
        for x in results
    ]
    write_lines(aligned([header, *rows]))


def _record(result: Any) -> dict[str, Any]:
    """JSON has no NaN, which is the ratio of a gradient without noise."""
    figures = result._asdict() | {"signal_to_noise_per_second": result.signal_to_noise_per_second}
    return {k: None if isinstance(x, float) and math.isnan(x) else x for k, x in figures.items()}
