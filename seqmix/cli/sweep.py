"""Train every member of a config's sweep, and report. The same command again resumes."""

import sys
from argparse import ArgumentParser, Namespace

import seqmix
from seqmix.cli import report, train
from seqmix.cli.output import write_lines


def declare(parser: ArgumentParser) -> None:
    train.declare(parser, out="DIR")
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--dry-run", action="store_true", help="list members, stages and programs")
    way.add_argument("--slurm", action="store_true", help="submit a job array, and return")


def run(arguments: Namespace) -> None:
    from seqmix.config.sweep import read_sweep

    config, out, overrides = arguments.config, arguments.out, arguments.overrides
    read_sweep(config, overrides)  # a mistake in the keys should not wait for JAX's import

    from seqmix import sweeps
    from seqmix.store import SweepFolder
    from seqmix.training.hosts import is_leader

    if arguments.dry_run:
        return write_lines([sweeps.preview(config, out, overrides=overrides)])
    options = {"overrides": overrides, "callback": train.callback(arguments)}
    if arguments.slurm:
        write_lines(job.job_id for job in sweeps.submit(config, out, **options))
        folder = second.path if (second := SweepFolder(out).confirmed).is_sweep() else out
        print(f"`seqmix report` shows how far the runs in {folder} have got.", file=sys.stderr)
        return
    result = sweeps.sweep(config, out, **options)
    if is_leader():
        if result.path != (tuning := SweepFolder(out).path):
            report.show(seqmix.read_report(tuning))
            write_lines(["", "The chosen settings, on fresh seeds:"])
        report.show(result)
