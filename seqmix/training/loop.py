"""One stage of training: compiled calls, with logging, validation and saving between them."""

import math
import time
from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from flax.traverse_util import flatten_dict

from seqmix.errors import DivergedError
from seqmix.inference.run import best_params
from seqmix.metrics import NAMES
from seqmix.objectives import health
from seqmix.objectives.health import Sums
from seqmix.protocol import Params
from seqmix.store import Best, RunFolder
from seqmix.store.files import Record
from seqmix.training import divergence
from seqmix.training.checkpoints import Checkpoints
from seqmix.training.evaluation import draw_samples, evaluate
from seqmix.training.experiment import Experiment
from seqmix.training.judging import run_judged_updates
from seqmix.training.progress import Reporter, StageReporter
from seqmix.training.step import Program, TrainState, first_state, run_updates


class Stage:
    def __init__(
        self, experiment: Experiment, folder: RunFolder, index: int, program: Program
    ) -> None:
        self.experiment, self.folder, self.index = experiment, folder, index
        self.settings = experiment.config.stages[index]
        self.steps = experiment.steps(index)
        self.program = program
        self.checkpoints = Checkpoints(folder.checkpoints, index)
        self.best_score = folder.best(index).score if folder.has_best(index) else -math.inf

    def train(self, reporter: Reporter) -> None:
        """Train to the stage's end, from its latest checkpoint if it has one."""
        state = self.checkpoints.restore(first_state(self.program, self._start()), reporter.say)
        step, every = int(state.step), self.settings.validate_every or self.steps
        per_call = self.experiment.config.updates_per_call
        self._rewind(step)
        name = f"stage {self.index} {self.settings.objective.kind}"
        if step:
            reporter.say(f"{name}  resuming at update {step}")
        with reporter.stage(name, step, self.steps) as progress:
            if step == 0:
                self._validate(state.params, step, progress)
            with progress.compiling():
                state, _, _ = self._call(state, step, 0)
            while step < self.steps:
                end = min(_next_multiple(step, per_call), _next_multiple(step, every), self.steps)
                state, step = self._advance(state, step, end, progress), end
                if step % every == 0 or step == self.steps:
                    self._validate(state.params, step, progress)
                    self.checkpoints.save(state)
        self._finish()

    def _start(self) -> Params:
        if self.index == 0:
            return self.experiment.first_params()
        return best_params(self.folder, self.index - 1)

    def _rewind(self, step: int) -> None:
        self.folder.rewind_logs(self.index, step)
        log = self.folder.metrics.read()
        self.clock_zero = time.monotonic() - max((r["seconds"] for r in log), default=0)
        # The stored best may come from after the checkpoint, so it cannot stand in for these.
        self.scores = [r["score"] for r in log if (r["kind"], r["stage"]) == ("valid", self.index)]

    def _call(self, state: TrainState, step: int, count: int) -> tuple[TrainState, Sums, int]:
        """Make `count` updates. Also returns their health sums, and how many sentences they saw."""
        batches, buckets, lines = self.experiment.batches(self.index, step)
        run: Callable[..., tuple[TrainState, Sums]] = run_updates
        if judge := self.experiment.judges[self.index]:
            run = partial(run_judged_updates, judge, self.experiment.corpus.train, lines)
        state, sums = run(self.program, state, batches, buckets, np.int32(count))
        return state, sums, int(np.count_nonzero(batches.target.lengths[:count]))

    def _advance(
        self, state: TrainState, step: int, end: int, progress: StageReporter
    ) -> TrainState:
        started, count = time.monotonic(), end - step
        state, sums, sentences = self._call(state, step, count)
        figures = health.summarise({name: float(x) for name, x in jax.device_get(sums).items()})
        figures["gradient_norm"] = float(sums["gradient_norm"]) / count
        self._stop_if(divergence.in_figures(figures, len(self.experiment.tokenizers.target)), end)

        figures |= self.program.optimizer.figures(end - 1)
        figures |= self.program.objective.figures(end - 1)
        seconds = time.monotonic() - started
        pace = {"sentences": sentences, "sentences_per_second": round(sentences / seconds, 1)}
        self._log("train", end, figures | pace)
        progress.advanced(end, sentences, seconds)
        return state

    def _validate(self, params: Params, step: int, progress: StageReporter) -> None:
        progress.validating()
        outputs, score = evaluate(self.experiment, params, "valid")
        references = self.experiment.corpus.held_out["valid"].targets
        words, reference_words = (len(" ".join(lines).split()) for lines in (outputs, references))
        expected = reference_words * (len(outputs) / len(references)) if references else 1
        figures = {"score": score.score, "length_ratio": words / expected}
        self._log("valid", step, {"metric": score.metric} | figures)
        samples = draw_samples(self.experiment, self.index, self.program, params, step)
        self.folder.samples.append(*({"stage": self.index, "step": step} | s for s in samples))
        if score.score >= self.best_score:  # where the score cannot tell, trust the training
            self.best_score = score.score
            weights = flatten_dict(jax.device_get(params), sep="/")
            self.folder.save_best(self.index, Best(weights, step, score.score))
        self.scores.append(score.score)
        progress.validated(score.metric, score.score, score.score == max(self.scores))
        if self.experiment.metric in NAMES:  # the zero of any other score may mean nothing
            self._stop_if(divergence.in_score(score.score, max(self.scores), len(outputs)), step)

    def _finish(self) -> None:
        params = best_params(self.folder, self.index)
        result: Record = {
            "stage": self.index,
            "objective": self.settings.objective.kind,
            "steps": self.steps,
            "best_step": self.folder.best(self.index).step,
        }
        for split in self.experiment.corpus.held_out:
            outputs, score = evaluate(self.experiment, params, split)
            self.folder.save_outputs(self.index, split, outputs)
            result[split] = score._asdict()
        self.folder.finish_stage(self.index, result)

    def _log(self, kind: str, step: int, figures: Record) -> None:
        seconds = round(time.monotonic() - self.clock_zero, 2)
        stamp = {"kind": kind, "stage": self.index, "step": step, "seconds": seconds}
        self.folder.metrics.append(stamp | figures)

    def _stop_if(self, symptom: str | None, step: int) -> None:
        if symptom:
            self._log("diverged", step, {"symptom": symptom})
            raise DivergedError(
                f"Stage {self.index} diverged by update {step}: {symptom}. Its best weights, which "
                f"score {self.best_score:.2f} on validation, are kept in {self.folder.path}. Lower "
                f"the rate of stages.{self.index}.optimizer and train into a new folder; "
                "`start_from` can reuse these weights."
            )


def _next_multiple(step: int, period: int) -> int:
    return (step // period + 1) * period
