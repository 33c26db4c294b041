"""What training shows on standard error: a live bar on a terminal, and plain lines anywhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

_SECONDS_BETWEEN_LINES = 30  # where there is no bar


class Reporter:
    def __init__(self, visible: bool) -> None:
        self._console = Console(stderr=True, quiet=not visible, highlight=False, markup=False)

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True, emoji=False)

    @contextmanager
    def stage(self, name: str, step: int, steps: int) -> Iterator["StageReporter"]:
        columns = (
            TextColumn(name),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description}"),
        )
        is_live = self._console.is_interactive or self._console.is_jupyter
        disable = self._console.quiet or not is_live
        with Progress(*columns, console=self._console, transient=True, disable=disable) as bar:
            yield StageReporter(self, bar, name, step, steps)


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
        if self._bar.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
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
