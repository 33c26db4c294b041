"""One member's stage, between the compiled calls: its log, its validations and its checkpoints."""

import math
import time
from itertools import product

import jax
from flax.traverse_util import flatten_dict

from seqmix.errors import SeqmixError
from seqmix.inference.run import best_params
from seqmix.metrics import NAMES
from seqmix.objectives import health
from seqmix.objectives.health import Sums
from seqmix.store import BEAM, Best
from seqmix.store.files import Record
from seqmix.training import divergence
from seqmix.training.checkpoints import Checkpoints
from seqmix.training.evaluation import evaluate, evidence
from seqmix.training.member import Member
from seqmix.training.progress import Reporter
from seqmix.training.samples import draw_samples
from seqmix.training.step import TrainState, first_state


class Stage:
    def __init__(self, member: Member, index: int, reporter: Reporter) -> None:
        self.experiment, self.folder, self.index = member.experiment, member.folder, index
        self.program, self.settings = member.programs[index], member.experiment.config.stages[index]
        self.steps = self.experiment.steps(index)
        self.member, self.has_diverged = member, False
        self._reporter = reporter
        self._checkpoints = Checkpoints(self.folder.checkpoints, index)

    def state_shapes(self) -> TrainState:
        return jax.eval_shape(first_state, self.program, self.experiment.param_shapes)

    def begin(self) -> TrainState:
        """The latest checkpoint, or else the first state. On the host, to spare the device."""
        state = self._checkpoints.restore(self.state_shapes, self._reporter.say)
        if state is None:
            earlier = self.index - 1
            params = (
                best_params(self.folder, earlier) if self.index else self.experiment.first_params()
            )
            state = jax.device_get(first_state(self.program, params))
        folder = self.folder
        if state.step and not folder.has_best(self.index):
            raise SeqmixError(
                f"{folder.best_path(self.index)} is missing. Restore it, or delete "
                f"{folder.checkpoints} to train this stage again."
            )
        folder.rewind_logs(self.index, int(state.step))
        log = folder.metrics.read()
        self._clock_zero = time.monotonic() - max((r["seconds"] for r in log), default=0)
        self._best_score = (
            folder.best(self.index).score if folder.has_best(self.index) else -math.inf
        )
        # The stored best may come from after the checkpoint, so it cannot stand in for these.
        self._scores = [r["score"] for r in log if (r["kind"], r["stage"]) == ("valid", self.index)]
        return state

    def record(self, sums: Sums, updates: range, pace: Record) -> None:
        figures = health.summarise({name: float(x) for name, x in sums.items()})
        figures["gradient_norm"] = float(sums["gradient_norm"]) / len(updates)
        if symptom := divergence.in_figures(figures, len(self.experiment.tokenizers.target)):
            return self._diverge(symptom, updates.stop)
        figures |= self.program.optimizer.figures(updates[-1])
        figures |= self.program.objective.figures(updates[-1])
        self._log("train", updates.stop, figures | pace)

    def validate(self, state: TrainState) -> tuple[str, float, bool]:
        """Returns the metric, the score, and whether that is the best so far."""
        step, params = int(state.step), jax.device_put(state.params)
        outputs, scored = evaluate(self.experiment, params, "valid")
        self._log("valid", step, {key: x for key, x in scored.items() if key != "signature"})
        samples = draw_samples(self.experiment, self.program, state._replace(params=params))
        self.folder.samples.append(*({"stage": self.index, "step": step} | s for s in samples))
        if (score := scored["score"]) >= self._best_score:  # in a tie, trust the training
            self._best_score = score
            weights = flatten_dict(jax.device_get(params), sep="/")
            self.folder.save_best(self.index, Best(weights, step, score))
        self._scores.append(score)
        symptom = divergence.in_score(score, max(self._scores), len(outputs))
        if symptom and self.experiment.metric in NAMES:  # any other score's zero may mean nothing
            self._diverge(symptom, step)
        return scored["metric"], score, score == max(self._scores)

    def save(self, state: TrainState) -> None:
        self._checkpoints.save(state)

    def finish(self) -> None:
        params = best_params(self.folder, self.index)
        result: Record = {
            "stage": self.index,
            "objective": self.settings.objective.kind,
            "steps": self.steps,
            "best_step": self.folder.best(self.index).step,
        }
        beams = {"": 1, BEAM: self.experiment.config.evaluation.beam}
        for (suffix, beam), split in product(beams.items(), self.experiment.corpus.held_out):
            if beam:
                name = split + suffix
                outputs, result[name] = evaluate(self.experiment, params, split, beam)
                self.folder.save_outputs(self.index, name, outputs)
                stored = evidence(self.experiment, outputs, split)
                self.folder.save_evidence(self.index, name, stored)
        self.folder.finish_stage(self.index, result)
        self._reporter.finished(self.folder.path, result)

    def _log(self, kind: str, step: int, figures: Record) -> None:
        seconds = round(time.monotonic() - self._clock_zero, 2)
        record = {"kind": kind, "stage": self.index, "step": step, "seconds": seconds} | figures
        self.folder.metrics.append(record)
        self._reporter.logged(self.folder.path, record)

    def _diverge(self, symptom: str, step: int) -> None:
        self.has_diverged = True
        self._log("diverged", step, {"symptom": symptom})
