"""Holding a signal back until training has saved."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from seqmix.training import hosts

# Slurm may send both SIGTERM and SIGUSR2, and it is the last that has submitit requeue a job.
_HELD = [getattr(signal, x) for x in ("SIGTERM", "SIGINT", "SIGUSR2") if hasattr(signal, x)]
_URGENCY = [0, *_HELD]


class Paused(Exception):
    """Training has saved, and makes way for a signal."""


class Pause:
    """Whether training should stop at the end of its call."""

    def __init__(self) -> None:
        self.signal, self.is_cancelled = 0, False

    def hear(self, number: int) -> None:
        self.signal = max(self.signal, number, key=_URGENCY.index)

    def is_due(self) -> bool:
        """All hosts give the same answer, so all have to ask."""
        self.hear(_URGENCY[hosts.largest(_URGENCY.index(self.signal))])
        return bool(self.signal) or self.is_cancelled

    def check(self) -> None:
        if self.is_due():
            raise Paused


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
        pause.hear(number)
        if number == signal.SIGINT:
            with suppress(OSError):  # Ctrl-C has also ended a reader such as `tee`
                os.write(2, b"\nSaving first. Interrupt again to stop at once.\n")
            signal.signal(number, handlers[signal.SIGINT])

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield pause
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
