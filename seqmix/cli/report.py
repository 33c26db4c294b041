"""Compare the runs in a folder: print the table, and write it with a page of curves."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import seqmix
from seqmix.cli.output import write_lines

if TYPE_CHECKING:
    from seqmix.reports import Report


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, metavar="DIR", help="a sweep, a run or a folder of runs")
    parser.add_argument("--baseline", metavar="ARM", help="default: the first")
    parser.add_argument("--by", action="append", metavar="KEY", help="a row for each of its values")
    parser.add_argument("--no-test", action="store_true", help="use validation scores alone")
    parser.add_argument("--format", choices=("text", "markdown", "csv", "latex"), default="text")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: DIR/report")


def run(arguments: Namespace) -> None:
    report = seqmix.read_report(
        arguments.runs, arguments.baseline, arguments.by, not arguments.no_test
    )
    show(report, arguments.format, arguments.out)


def show(report: "Report", form: str = "text", out: Path | None = None) -> None:
    write_lines([report.render(form).rstrip("\n")])
    print(f"The page is {report.write(out)}", file=sys.stderr)
