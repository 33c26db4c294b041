"""The training loop. It takes one member, or several in step, through a stage."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from seqmix.grouping import grouped
from seqmix.objectives.health import Sums
from seqmix.store.files import Record
from seqmix.training import hosts
from seqmix.training.calls import Calls
from seqmix.training.layout import Layout
from seqmix.training.memory import return_freed_memory
from seqmix.training.progress import Reporter, StageReporter
from seqmix.training.signals import Pause, Paused
from seqmix.training.stage import Stage
from seqmix.training.step import TrainState


def train_together(
    stages: Sequence[Stage], layout: Layout, reporter: Reporter, pause: Pause, loops: int = 1
) -> None:
    """Train each stage to its end, or until it diverges, from its latest checkpoint if it has one.

    `loops` is the number of such loops that run side by side, for the log.
    """
    pause.check()
    begun = [(stage, hosts.lead_arrays(stage.begin, stage.state_shapes)) for stage in stages]
    # A kill between two members' saves leaves them at different updates.
    for step, pairs in grouped(begun, lambda pair: int(pair[1].step)).items():
        level, states = zip(*pairs, strict=True)
        first = level[0]
        name = f"stage {first.index} {first.settings.objective.kind}"
        with reporter.stage(name, step, first.steps) as progress:
            Loop(level, layout, progress, pause, loops).run(states, step)


class Loop:
    """A member that diverges keeps its place in the compiled call, and is ignored from then on."""

    def __init__(
        self,
        stages: Sequence[Stage],
        layout: Layout,
        progress: StageReporter,
        pause: Pause,
        loops: int,
    ) -> None:
        self._stages, self._layout, self._progress, self._pause = stages, layout, progress, pause
        self._calls, self._members_at_once = Calls(stages, layout), loops * len(stages)
        self._steps = stages[0].steps
        self._validate_every = stages[0].settings.validate_every or self._steps

    def run(self, states: Sequence[TrainState], step: int) -> None:
        if step == 0:
            self._each(self._validate, states, yields=True)
        return_freed_memory()
        self._inputs = self._calls.inputs(step)
        with self._progress.compiling():
            state, _ = self._calls.run(self._layout.stack(states), self._inputs, 0)
        return_freed_memory()
        for updates in self._spans(step):
            state = self._advance(state, updates)
            if updates.stop % self._validate_every == 0 or updates.stop == self._steps:
                self._each(self._validate_and_save, self._layout.unstack(state), yields=True)
            elif self._pause.is_due():
                self._each(Stage.save, self._layout.unstack(state))
                raise Paused
            if all(stage.has_diverged for stage in self._stages):
                return
        self._each(Stage.finish, yields=True)

    def _spans(self, step: int) -> Iterator[range]:
        """The updates of each call. They do not depend on where training was resumed."""
        periods = self._stages[0].experiment.config.updates_per_call, self._validate_every
        while step < self._steps:
            end = min(self._steps, *((step // period + 1) * period for period in periods))
            yield range(step, end)
            step = end

    def _advance(self, state: TrainState, updates: range) -> TrainState:
        started = time.monotonic()
        sentences = int(np.count_nonzero(self._inputs[0].batches.target.lengths[: len(updates)]))
        state, sums = self._calls.run(state, self._inputs, len(updates))
        self._inputs = self._calls.inputs(updates.stop)  # while the device is at work
        each_sums: list[Sums] = jax.device_get(self._layout.unstack(sums))
        seconds = time.monotonic() - started
        pace: Record = {
            "sentences": sentences,
            "sentences_per_second": round(sentences / seconds, 1),
        }
        if self._members_at_once > 1:
            pace["members_at_once"] = self._members_at_once
        self._each(partial(Stage.record, updates=updates, pace=pace), each_sums)
        self._progress.advanced(updates.stop, sentences, seconds)
        return state

    def _validate(self, stage: Stage, state: TrainState) -> None:
        self._progress.validating()
        self._progress.validated(*stage.validate(state))

    def _validate_and_save(self, stage: Stage, state: TrainState) -> None:
        self._validate(stage, state)
        if not stage.has_diverged:
            stage.save(state)

    def _each(
        self, action: Callable[..., None], *columns: Sequence[Any], yields: bool = False
    ) -> None:
        """The leader acts for each member that is still alive, and tells the others who is.

        Slow work `yields` to a signal between members. The rest then redo it on resuming.
        """

        def act() -> list[bool]:
            for stage, *arguments in zip(self._stages, *columns, strict=False):
                if not stage.has_diverged:
                    action(stage, *arguments)
                if yields and self._pause.signal:
                    break
            return [stage.has_diverged for stage in self._stages]

        for stage, has_diverged in zip(self._stages, hosts.lead(act), strict=True):
            stage.has_diverged = has_diverged
        if yields:
            self._pause.check()
