"""What training shows on standard error: a live bar on a terminal, and plain lines anywhere."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from seqmix.store import RunFolder
from seqmix.store.files import Record
from seqmix.training import hosts

SECONDS_BETWEEN_LINES = 30  # where there is no bar

Callback = Callable[[Path, Record], object]


class Reporter:
    def __init__(
        self, visible: bool, callback: Callback | None = None, shows_stages: bool = True
    ) -> None:
        quiet = not (visible and hosts.is_leader())
        self.console = Console(stderr=True, quiet=quiet, highlight=False, markup=False)
        self._callback, self._shows_stages, self._lock = callback, shows_stages, threading.Lock()

    def logged(self, folder: Path, record: Record) -> None:
        if self._callback:
            with self._lock:  # members train in threads
                self._callback(folder, dict(record))

    def finished(self, folder: Path, result: Record) -> None:
        self.logged(folder, {"kind": "result", "step": result["steps"]} | result)

    def replay(self, folder: RunFolder, stage: int) -> None:
        """For a stage that was copied, so that a tracker has each run's whole curve."""
        for record in folder.metrics.read():
            if record["stage"] == stage:
                self.logged(folder.path, record)
        for result in folder.results()[stage : stage + 1]:
            self.finished(folder.path, result)

    def say(self, text: str) -> None:
        self.console.print(text, soft_wrap=True, emoji=False)

    def bar(self, name: str) -> Progress:
        columns = (
            TextColumn(name),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description}"),
        )
        is_live = self.console.is_interactive or self.console.is_jupyter
        disable = self.console.quiet or not is_live
        return Progress(*columns, console=self.console, transient=True, disable=disable)

    @contextmanager
    def stage(self, name: str, step: int, steps: int) -> Iterator["StageReporter"]:
        reporter = self if self._shows_stages else Reporter(visible=False)
        if step:
            reporter.say(f"{name}  resuming at update {step}")
        with reporter.bar(name) as bar:
            yield StageReporter(reporter, bar, name, step, steps)


class StageReporter:
    def __init__(self, reporter: Reporter, bar: Progress, name: str, step: int, steps: int) -> None:
        self._reporter, self._bar, self._name = reporter, bar, name
        self._task = bar.add_task("", completed=step, total=steps)
        self._first_step, self._step, self._steps = step, step, steps
        self._started = self._last_line = time.monotonic()
        self._sentences, self._busy_seconds = 0, 0.0

    @contextmanager
    def compiling(self) -> Iterator[None]:
        self._bar.update(self._task, description="compiling")
        if self._bar.disable:
            self._reporter.say(f"{self._name}  compiling")
        started = time.monotonic()
        yield
        self._reporter.say(f"{self._name}  compiled in {time.monotonic() - started:.1f} s")
        self._started = self._last_line = time.monotonic()

    def validating(self) -> None:
        self._bar.update(self._task, description="validating")

    def validated(self, metric: str, score: float, is_best: bool) -> None:
        self._line(f"valid {metric} {score:5.2f}{' (best)' * is_best:7}  {self._pace()}")

    def advanced(self, step: int, sentences: int, seconds: float) -> None:
        self._step = step
        self._sentences += sentences
        self._busy_seconds += seconds
        self._bar.update(self._task, completed=step, description=self._pace())
        if self._bar.disable and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._line(self._pace())

    def _pace(self) -> str:
        if self._step == self._first_step:
            return ""
        each = (time.monotonic() - self._started) / (self._step - self._first_step)
        left = timedelta(seconds=round(each * (self._steps - self._step)))
        return f"{self._sentences / self._busy_seconds:,.0f} sentences/s, {left} left"

    def _line(self, text: str) -> None:
        count = f"{self._step:{len(str(self._steps))}}/{self._steps}"
        self._reporter.say(f"{self._name}  {count}  {text}".rstrip())
        self._last_line = time.monotonic()
