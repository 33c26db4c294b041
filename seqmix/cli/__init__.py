"""The `seqmix` command. Each subcommand imports what it needs only when it runs."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence

import seqmix
from seqmix.cli import compare, demo, exposure, report, score, sweep, train, translate, variance
from seqmix.errors import SeqmixError

_COMMANDS = {
    "demo": demo,
    "train": train,
    "sweep": sweep,
    "report": report,
    "translate": translate,
    "score": score,
    "compare": compare,
    "variance": variance,
    "exposure": exposure,
}


def main(argv: Sequence[str] | None = None) -> int:
    run, arguments = _parse(sys.argv[1:] if argv is None else argv)
    # A command is short-lived, so even its quick compilations are worth keeping.
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    try:
        run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (SeqmixError, OSError) as error:
        print(f"seqmix: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("seqmix: interrupted. The same command resumes a run.", file=sys.stderr)
        return 130
    return 0


def _parse(argv: Sequence[str]) -> tuple[Callable[[argparse.Namespace], None], argparse.Namespace]:
    parser = argparse.ArgumentParser(prog="seqmix", description=seqmix.__doc__)
    parser.add_argument("--version", action="version", version=seqmix.__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        command.declare(
            subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        )
    # A second pass lets overrides stand on either side of the options.
    name = parser.parse_known_args(argv)[0].command
    rest = argv[argv.index(name) + 1 :]
    return _COMMANDS[name].run, subparsers.choices[name].parse_intermixed_args(rest)
