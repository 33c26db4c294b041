"""Scoring weights on held-out data, and drawing the few samples that are kept for reading."""

from functools import partial

import flax.linen as nn
import jax
import numpy as np
from jax import Array

from seqmix.config.objectives import ReinforceConfig
from seqmix.data.parallel import Parallel
from seqmix.models.building import with_dropout
from seqmix.objectives import Mixer
from seqmix.objectives.baselines import Baseline
from seqmix.protocol import Params, bind
from seqmix.scoring import Score, score
from seqmix.scoring.statistics import sentence_statistics
from seqmix.store import Evidence, Example
from seqmix.store.files import Record
from seqmix.tokens import Batch, Draws
from seqmix.training.experiment import Experiment
from seqmix.training.objective_building import reinforce
from seqmix.training.step import Program

SAMPLES, EXAMPLES = 4, 50


def evaluate(experiment: Experiment, params: Params, split: str) -> tuple[list[str], Score]:
    """Greedy outputs, and their score against the references as they stand in the file."""
    (sources, references), settings = (
        experiment.corpus.held_out[split],
        experiment.config.evaluation,
    )
    outputs = experiment.translator(params).translate(sources)
    return outputs, score(
        outputs, references, experiment.metric, settings.tokenize, settings.words, sources
    )


def evidence(experiment: Experiment, outputs: list[str], split: str) -> Evidence:
    held_out, settings = experiment.corpus.held_out[split], experiment.config.evaluation
    sources, references = held_out
    formula, (statistics,) = sentence_statistics(
        [outputs], references, experiment.metric, settings.tokenize, settings.words, sources
    )
    shown = range(min(EXAMPLES, len(outputs)) if split == "valid" else 0)
    return Evidence(formula, statistics, [_example(held_out, line) for line in shown])


def _example(split: Parallel, line: int) -> Example:
    source = f"row {line + 1}" if isinstance(split.sources, np.ndarray) else split.sources[line]
    return Example(source, next(iter(split.select([line]).targets), ""))


def draw_samples(
    experiment: Experiment, stage: int, program: Program, params: Params, step: int
) -> list[Record]:
    """Samples for the first validation sources, drawn and rewarded as training would now do it."""
    objective = program.objective
    if not isinstance(objective, Mixer):
        objective = reinforce(ReinforceConfig(), experiment.spelling)
    objective = objective.replace(samples=1, baseline=Baseline())
    valid = experiment.corpus.held_out["valid"]
    split = valid.select(range(min(SAMPLES, len(valid.sources))))
    examples = experiment.examples(split)
    lines, pairs = np.unique(examples.lines(np.arange(len(examples))), return_index=True)
    if not len(pairs):
        return []

    batch = examples.pad(pairs, examples.shape(len(pairs), pairs))
    draws, prefix = _draw(
        program.module, program.dropout, objective, params, batch, program.key, step
    )
    if judge := experiment.judges[stage]:
        draws = judge(draws, split, lines)
    rewards, _ = _judge(objective, draws, batch.references)
    columns = jax.tree.map(lambda x: np.asarray(x)[:, 0], (*draws.tokens, rewards, draws.cut_off))
    return [
        {
            **_example(split, line)._asdict(),
            "sample": experiment.tokenizers.target.decode(ids[:length]),
            "prefix": int(prefix),
            "reward": float(reward),
            "cut_off": bool(cut_off),
        }
        for line, ids, length, reward, cut_off in zip(lines, *columns, strict=True)
    ]


@partial(jax.jit, static_argnames="module")
def _draw(
    module: nn.Module,
    dropout: float | None,
    objective: Mixer,
    params: Params,
    batch: Batch,
    key: Array,
    step: int,
) -> tuple[Draws, Array]:
    model, key = bind(with_dropout(module, dropout), params), jax.random.fold_in(key, step)
    prefix = objective.curriculum.prefix(step)
    return objective.draw(model, model.encode(batch.source, key), batch.target, prefix, key), prefix


_judge = jax.jit(Mixer.judge)
