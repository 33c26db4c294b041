"""The `seqmix` command. Each subcommand imports what it needs only when it runs."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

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


class _Terminated(BaseException):
    """What `KeyboardInterrupt` is to Ctrl-C."""


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _own_the_process()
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
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and "RESOURCE_EXHAUSTED" not in str(error):
            raise
        print("seqmix: out of memory. Try a smaller batch, model or beam.", file=sys.stderr)
        return 1
    except (KeyboardInterrupt, _Terminated) as stop:
        print("seqmix: stopped. The same command resumes a run.", file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    return 0


def _own_the_process() -> None:
    def terminate(*_: object) -> None:
        raise _Terminated

    def report_unraisable(details: Any) -> None:
        """After one of Orbax's reads or writes has failed, the others end in this error."""
        if str(details.exc_value) != "Event loop is closed":
            sys.__unraisablehook__(details)

    if sys.getfilesystemencoding() != "utf-8":  # a config's paths are UTF-8, whatever the locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    signal.signal(signal.SIGTERM, terminate)
    sys.unraisablehook = report_unraisable
    gc.set_threshold(20_000)  # at Python's 700, collecting takes a tenth of importing and tracing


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
