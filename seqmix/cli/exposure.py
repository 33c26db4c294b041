"""Measure how much worse runs go on from their own first tokens than from gold ones."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

import seqmix
from seqmix.cli.output import write_lines
from seqmix.cli.probing import declare_inputs, given_data
from seqmix.errors import SeqmixError
from seqmix.tables import aligned


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="run folders")
    declare_inputs(parser, "validation")
    parser.add_argument(
        "--prefix", type=int, action="append", dest="prefixes", help="default: 1, 2, 4, 6 and 8"
    )
    parser.add_argument("--beam", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="also draw them")


def run(arguments: Namespace) -> None:
    from seqmix.probes.exposure import PREFIXES, exposure_bias
    from seqmix.probes.exposure_plot import plot_exposure
    from seqmix.store.files import write_atomically

    if arguments.plot and arguments.plot.suffix != ".svg":
        raise SeqmixError(f"--plot writes SVG, so end the name with .svg, unlike {arguments.plot}.")
    settings = given_data(arguments), arguments.prefixes or PREFIXES, arguments.beam
    models = {str(x): seqmix.load(x, arguments.stage, arguments.model) for x in arguments.runs}
    results = {name: exposure_bias(model, *settings) for name, model in models.items()}

    if arguments.json:
        records = [
            {"run": name} | x._asdict() | {"gaps": [y._asdict() | {"gap": y.gap} for y in x.gaps]}
            for name, x in results.items()
        ]
        write_lines([json.dumps(records)])
    else:
        gaps: list[list[object]] = [
            ["run", "prefix", "sentences", "after gold", "after own", "gap", "95% interval"]
        ]
        beams: list[list[object]] = [["run", "metric", "greedy", f"beam {arguments.beam}", "gain"]]
        for name, x in results.items():
            gaps += [
                [name, *y[:4], f"{y.gap:+.2f}", f"{y.low:+.2f} to {y.high:+.2f}"] for y in x.gaps
            ]
            beams.append([name, x.metric, x.greedy, x.beam, f"{x.beam - x.greedy:+.2f}"])
        write_lines([*aligned(gaps), "", *aligned(beams, 2)])
    if arguments.plot:
        write_atomically(arguments.plot, plot_exposure(results).encode())
