"""The compiled calls of a group of members that are in the same stage."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from seqmix.objectives.health import Sums
from seqmix.tokens import Draws
from seqmix.training import hosts
from seqmix.training.experiment import Inputs
from seqmix.training.judging import draw_batches
from seqmix.training.layout import Layout
from seqmix.training.stage import Stage
from seqmix.training.step import TrainState, run_updates


class Calls:
    """The members share their program's shape and their buckets. Their states come stacked."""

    def __init__(self, stages: Sequence[Stage], layout: Layout) -> None:
        self._stages, self._layout = stages, layout
        self._programs = layout.stack([stage.program for stage in stages])
        self._feeds = [stage.experiment.feed(stage.index) for stage in stages]
        self._judges = [stage.experiment.judges[stage.index] for stage in stages]
        self._run = layout.mapped(run_updates, donates_state=True)

    def inputs(self, step: int) -> list[Inputs]:
        return [feed(step) for feed in self._feeds]

    def run(self, state: TrainState, inputs: list[Inputs], count: int) -> tuple[TrainState, Sums]:
        """Start `count` updates. A count of 0 only compiles."""
        if not self._judges[0]:
            return self._run(*self._arguments(state, inputs, count))
        sums = None
        for index in range(max(count, 1)):
            judged = self._judged(state, inputs, index)
            state, its = self._run(*self._arguments(state, judged, min(count, 1)))
            sums = _add(sums, its) if sums else its
        assert sums
        return state, sums

    def memory(self) -> int:
        """The bytes that a call takes on a device. This compiles it."""
        first, inputs = self._stages[0], self._feeds[0](0)
        shapes = first.state_shapes()
        if self._judges[0]:
            one = jax.tree.map(lambda x: x[0], inputs)
            draws = jax.eval_shape(draw_batches, first.program, shapes, one.batches, one.buckets)
            inputs = _with_draws(one, hosts.zeros(draws))
        arguments = self._arguments(self._layout.stack([hosts.zeros(shapes)]), [inputs], 0)
        sizes = self._run.lower(*arguments).compile().memory_analysis()
        kept = sizes.output_size_in_bytes - sizes.alias_size_in_bytes
        return sizes.argument_size_in_bytes + sizes.temp_size_in_bytes + kept

    def _arguments(self, state: TrainState, inputs: list[Inputs], count: int) -> tuple[Any, ...]:
        batches = self._layout.stack([x.batches for x in inputs])
        return self._programs, state, batches, inputs[0].buckets, np.int32(count)

    def _judged(self, state: TrainState, inputs: list[Inputs], index: int) -> list[Inputs]:
        """The inputs of one update, with samples that have been to the host for their rewards."""
        inputs = jax.tree.map(lambda x: x[index], inputs)
        draws = self._layout.mapped(draw_batches)(*self._arguments(state, inputs, 0)[:-1])
        judged, each_draws = [], jax.device_get(self._layout.unstack(draws))
        for stage, judge, its, drawn in zip(
            self._stages, self._judges, inputs, each_draws, strict=False
        ):
            if judge and not stage.has_diverged:
                drawn = judge(drawn, stage.experiment.corpus.train, its.lines)
            judged.append(_with_draws(its, drawn))
        return judged


def _with_draws(update: Inputs, draws: Draws) -> Inputs:
    """A call of this one update."""
    update = update._replace(batches=update.batches._replace(draws=draws))
    return jax.tree.map(lambda x: x[None], update)


@jax.jit
def _add(sums: Sums, more: Sums) -> Sums:
    return {name: sums[name] + more[name] for name in sums}
