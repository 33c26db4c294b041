"""Holding a signal back until training has saved."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from seqmix.training import hosts

# Slurm sends SIGTERM when it takes a node back, and submitit asks for SIGUSR2 before a time limit.
_HELD = [x for x in signal.Signals if x.name in ("SIGINT", "SIGTERM", "SIGUSR2")]


class Paused(Exception):
    """Training has saved, and makes way for a signal."""


class Pause:
    """Whether training should stop at the end of its call."""

    def __init__(self) -> None:
        self.signal, self.is_cancelled = 0, False

    def is_due(self) -> bool:
        if agreed := hosts.largest(self.signal):
            self.signal = agreed
        return bool(agreed) or self.is_cancelled


def until_done(train: Callable[[Pause], None]) -> None:
    """After a signal, its own handler runs. If that lets the process live, training resumes."""
    is_done = False
    while not is_done:
        with _holding() as pause, suppress(Paused):
            train(pause)
            is_done = True
        if pause.signal:
            signal.raise_signal(pause.signal)


@contextmanager
def _holding() -> Iterator[Pause]:
    pause, is_main = Pause(), threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in _HELD if is_main}
    handlers = {
        x: handler for x, handler in handlers.items() if handler not in (None, signal.SIG_IGN)
    }

    def hold(number: int, _: object) -> None:
        # Slurm may send both. Its SIGUSR2 is the one that requeues the job.
        if not pause.signal or number != signal.SIGTERM:
            pause.signal = number
        if number == signal.SIGINT:
            os.write(2, b"\nSaving first. Interrupt again to stop at once.\n")
            signal.signal(number, handlers[signal.SIGINT])

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield pause
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
