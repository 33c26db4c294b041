"""What the benchmarks share: running a command, timing a call, and reading a run's pace."""

import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from seqmix.store.files import Record

SEQMIX = sys.executable, "-m", "seqmix"
REFERENCE = Path(__file__).with_name("reference.yaml")


class Finished(NamedTuple):
    output: str
    seconds: float
    gigabytes: float  # the host's peak resident memory


def run(*command: object, stdin: Path = Path(os.devnull), **environment: str) -> Finished:
    arguments, started = [str(part) for part in command], time.perf_counter()
    print("running", *arguments, file=sys.stderr)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        stdin.open("rb") as file,
        subprocess.Popen(arguments, stdin=file, env=os.environ | environment, **streams) as process,
    ):
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(output.strip())
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return Finished(output, time.perf_counter() - started, gigabytes)


def said_when(*command: object, **environment: str) -> Iterator[tuple[float, str]]:
    """Each line of a command's log, with the seconds since it began. Closing this ends it."""
    started, arguments = time.perf_counter(), [str(part) for part in command]
    print("running", *arguments, file=sys.stderr)
    with subprocess.Popen(
        arguments, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            yield from ((time.perf_counter() - started, line) for line in process.stderr)
        finally:
            process.kill()


def run_seqmix(*arguments: object, **options: object) -> Finished:
    return run(*SEQMIX, *arguments, **options)


def warm_seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The median of the calls after the first, which compiles."""
    call()
    return statistics.median(timeit.repeat(call, "gc.enable()", number=1, repeat=repeats))


def pace(log: list[Record], stage: int = 0) -> float:
    """Sentences a second, with the input pipeline but without compiling and validation."""
    calls = [x for x in log if (x["kind"], x["stage"]) == ("train", stage)]
    seconds = sum(x["sentences"] / x["sentences_per_second"] for x in calls)
    return sum(x["sentences"] for x in calls) / seconds
