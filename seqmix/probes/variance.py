"""How noisy the policy gradient is under each baseline, and what that baseline costs."""

import time
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any, NamedTuple, get_args

import jax
import numpy as np
from pydantic import ValidationError

from seqmix.config.objectives import BaselineName, PolicyConfig, ReinforceConfig
from seqmix.config.schema import MAX_SEED
from seqmix.config.section import explain
from seqmix.data.batches import Batcher
from seqmix.data.corpus import no_usable_pair
from seqmix.data.examples import Examples
from seqmix.data.parallel import Parallel
from seqmix.errors import SeqmixError, check_whole
from seqmix.inference import Run
from seqmix.metrics import Metric
from seqmix.models.building import skips_padding, split_dropout
from seqmix.probes.inputs import Data, read_sentences
from seqmix.protocol import bind
from seqmix.training.judging import Judge, draw_batches
from seqmix.training.objective_building import host_terms, reinforce
from seqmix.training.step import Program, TrainState, accumulated_gradient

BASELINES = get_args(BaselineName)
MAX_BATCHES = 100_000
_GROUPS = 8  # of gradients, of which the jackknife leaves out one at a time
_HEAD_BATCHES = 100

_gradient = jax.jit(accumulated_gradient)


class GradientNoise(NamedTuple):
    baseline: str
    samples: int  # for each source
    variance: float  # of one batch's gradient, summed over the parameters
    signal_to_noise: float  # the squared length of the true gradient, over `variance`
    standard_error: float  # of that ratio, which a faint signal can leave negative
    seconds: float  # for one batch's gradient

    @property
    def signal_to_noise_per_second(self) -> float:
        """Averaging n batches multiplies the ratio by n, so this is what a second's work gets."""
        return self.signal_to_noise / self.seconds


def gradient_variance(
    run: Run,
    data: Data = None,
    baselines: Sequence[str] = BASELINES,
    batches: int = 200,
    reward: Metric | None = None,
    temperature: float | None = None,
    seed: int = 0,
) -> list[GradientNoise]:
    """REINFORCE's gradient at the run's weights, over random batches, samples and dropout.

    Args:
        data: By default the run's training data.
        batches: How many gradients to draw for each baseline. All see the same batches.
        reward, temperature: By default those of the run's last stage with a reward.
    """
    check_whole("batches", batches, 2 * _GROUPS, MAX_BATCHES)
    check_whole("seed", seed, 0, MAX_SEED)
    objectives = [_objective(run, name, reward, temperature) for name in baselines]
    split, config = read_sentences(run, data, "train"), run.config
    if not len(examples := Examples(split, run.tokenizers, run.words, config.data.max_length)):
        raise no_usable_pair(config.data.max_length)
    batcher = Batcher(examples, config.batch_size, config.batch_tokens, skips_padding(run.module))

    def measure(objective: ReinforceConfig) -> GradientNoise:
        # The first call compiles, and the head needs some batches to learn from.
        unused = _HEAD_BATCHES if objective.baseline == "head" else 1
        drawn = _gradients(run, objective, split, batcher, seed, unused)
        return GradientNoise(objective.baseline, objective.samples, *_noise(drawn, batches))

    return list(map(measure, objectives))


def _objective(run: Run, baseline: str, reward: Any, temperature: Any) -> ReinforceConfig:
    settings: dict[str, Any] = {}
    for own in (stage.objective for stage in run.config.stages):
        if isinstance(own, PolicyConfig) and own.reward != "constant":
            settings = own.model_dump(include={"reward", "temperature", "reference_padding"})
    given = {"baseline": baseline, "reward": reward, "temperature": temperature}
    try:
        return ReinforceConfig(**settings | {k: x for k, x in given.items() if x is not None})
    except ValidationError as error:
        raise SeqmixError(explain(error)) from None


def _gradients(
    run: Run, config: ReinforceConfig, split: Parallel, batcher: Batcher, seed: int, unused: int
) -> Iterator[tuple[np.ndarray, float]]:
    """Independent gradients as vectors, each with its seconds, as training would compute them."""
    module, dropout = split_dropout(run.module)
    objective = reinforce(config, run.tokenizers.target.spelling(run.words))
    no_optimizer: Any = None
    program = Program(
        module, batcher.shapes, run.config.precision, objective, no_optimizer, dropout, seed, 0
    )
    program, on_host = jax.device_put(program), host_terms(config, "reward")
    judge = Judge(on_host, run.tokenizers.target)
    carried = objective.init(bind(module, run.params))
    choose, examples = batcher.chooser(seed, 0), batcher.examples

    for step in count(-unused):
        key = step % 2**30
        # With replacement, or the batches of one epoch would cancel each other's noise.
        number = int(np.random.default_rng([seed, key]).integers(batcher.batches_per_epoch))
        buckets, indices = choose(range(number, number + 1))
        batch, started = examples.pad(indices, batcher.envelope), time.perf_counter()
        state = TrainState(jax.device_put(np.int32(key)), run.params, (), carried)
        if on_host:
            draws = draw_batches(program, state, batch, buckets)
            batch = batch._replace(draws=judge(draws, split, examples.lines(indices)))
        (_, gradient), outcome = jax.block_until_ready(_gradient(program, state, batch, buckets))
        carried, seconds = outcome.state, time.perf_counter() - started
        if step >= 0:
            yield np.concatenate([np.ravel(x) for x in jax.tree.leaves(gradient)]), seconds


def _noise(drawn: Iterator[tuple[np.ndarray, float]], batches: int) -> tuple[float, ...]:
    """The mean product of two different gradients is the true one's squared length."""
    sums: list[Any] = [0] * _GROUPS
    squares, counts, seconds = np.zeros(_GROUPS), np.zeros(_GROUPS), []
    for index, (gradient, took) in enumerate(islice(drawn, batches)):
        group = index % _GROUPS
        sums[group] += gradient
        squares[group] += np.square(gradient).sum(dtype=float)
        counts[group] += 1
        seconds.append(took)
    products = np.array([[(a * b).sum(dtype=float) for a in sums] for b in sums])

    def estimate(kept: np.ndarray) -> tuple[float, float]:
        n, own = kept @ counts, kept @ squares
        signal = (kept @ products @ kept - own) / (n * (n - 1))
        variance = max(own / n - signal, 0)
        return variance, signal / variance if variance else np.nan

    ratios = [estimate(kept)[1] for kept in 1 - np.eye(_GROUPS)]
    figures = *estimate(np.ones(_GROUPS)), np.std(ratios) * (_GROUPS - 1) ** 0.5, np.mean(seconds)
    return tuple(map(float, figures))
