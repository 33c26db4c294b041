"""The arms of optimizers.yaml on two convex problems, whose least loss is known.

Each arm is tuned on one seed and one grid of rates. The tables are of fresh seeds at that rate.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from seqmix.config.sweep import read_sweep
from seqmix.grouping import grouped
from seqmix.reports.formats import FORMATS
from seqmix.reports.sheets import Sheet
from seqmix.training.optimizer import Optimizer
from seqmix.training.optimizer_building import stage_optimizer

SIZE, STEPS, EARLY = 200, 2000, 200
RATES = [float(f"{digit}e{power}") for power in range(-5, 3) for digit in (1, 3)]
FRESH_SEEDS, SCALES = range(1, 6), (1e-3, 1e3)


class Problem(NamedTuple):
    gradient: Callable[[Array, Array], Array]  # a noisy one, from the weights and a key
    excess: Callable[[Array], Array]  # the loss, less its least value


def quadratic(noise: float) -> Problem:
    """Curvatures from 1e-3 to 1, along axes that are turned away from the coordinates a little.

    Along the coordinates, a rate for each weight would undo the conditioning altogether.
    """
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(np.eye(SIZE) + rng.normal(0, 0.1 / SIZE**0.5, (SIZE, SIZE)))[0]
    root = jnp.asarray(axes * np.geomspace(1e-3, 1, SIZE) ** 0.5)
    best = rng.normal(size=SIZE)

    def gradient(weights: Array, key: Array) -> Array:
        return root @ ((weights - best) @ root + noise * jax.random.normal(key, [SIZE]))

    return Problem(gradient, lambda weights: jnp.square((weights - best) @ root).sum() / 2)


def rare_features() -> Problem:
    """Logistic regression on fresh batches of 32. Feature i is on in one example of i + 1."""
    best = np.random.default_rng(0).normal(0, 2, SIZE)

    def examples(key: Array, count: int) -> Array:
        return 1.0 * jax.random.bernoulli(key, 1 / np.arange(2, SIZE + 2), (count, SIZE))

    def gradient(weights: Array, key: Array) -> Array:
        for_features, for_labels = jax.random.split(key)
        features = examples(for_features, 32)
        labels = jax.random.bernoulli(for_labels, jax.nn.sigmoid(features @ best))
        return (jax.nn.sigmoid(features @ weights) - labels) @ features / len(labels)

    held_out = examples(jax.random.key(10**6), 20_000)

    def loss(weights: Array) -> Array:
        chances = jax.nn.sigmoid(held_out @ best)
        return optax.sigmoid_binary_cross_entropy(held_out @ weights, chances).mean()

    return Problem(gradient, lambda weights: loss(weights) - loss(best))


@partial(jax.jit, static_argnames="problem")
def descend(problem: Problem, optimizer: Optimizer, seed: int, scale: float) -> Array:
    """The share of the first excess loss that is left, early and at the end."""

    def step(carry: Any, key: Array) -> tuple[Any, Array]:
        weights, state = carry
        updates, state = optimizer.update(scale * problem.gradient(weights, key), state, weights, 0)
        return (weights + updates, state), weights + updates

    start, keys = jnp.zeros(SIZE), jax.random.split(jax.random.key(seed), STEPS)
    path = jax.lax.scan(step, (start, optimizer.init(start)), keys)[1]
    left = jnp.stack([problem.excess(path[at - 1]) for at in (EARLY, STEPS)])
    return jnp.nan_to_num(left / problem.excess(start), nan=jnp.inf, posinf=jnp.inf)


def read_arms() -> dict[str, list[Optimizer]]:
    """Each arm's optimizer at each of `RATES`."""
    path, shapes = Path(__file__).with_name("optimizers.yaml"), jax.ShapeDtypeStruct([SIZE], "f")
    keys = {point.arm: next(iter(point.settings)) for point in read_sweep(path).points}
    points = read_sweep(path, [f"sweep.arms.{arm}.sweep.{x}={RATES}" for arm, x in keys.items()])[0]
    return {
        arm: [stage_optimizer(x.config.stages[0].optimizer, STEPS, shapes, arm) for x in its]
        for arm, its in grouped(points, lambda point: point.arm).items()
    }


def shown(shares: np.ndarray, has_range: bool = False) -> str:
    low, middle, high = (f"{100 * x:.2g}" for x in np.quantile(shares, [0, 0.5, 1], method="lower"))
    return "over 100" if np.median(shares) > 1 else middle + f" ({low} to {high})" * has_range


def row(problem: Problem, name: str, optimizers: list[Optimizer]) -> list[str]:
    tuning = np.array([descend(problem, optimizer, 0, 1.0) for optimizer in optimizers])
    for_early, for_end = tuning.argmin(0)

    def fresh(place: int, scale: float = 1.0) -> np.ndarray:
        return np.array([descend(problem, optimizers[place], x, scale) for x in FRESH_SEEDS])

    def rate(place: int) -> str:
        return f"{RATES[place]:g}" + " (edge)" * (place in (0, len(RATES) - 1))

    early, end = shown(fresh(for_early)[:, 0]), shown(fresh(for_end)[:, 1], has_range=True)
    scaled = [shown(fresh(for_end, scale)[:, 1]) for scale in SCALES]
    return [name, rate(for_early), early, rate(for_end), end, *scaled]


def main() -> None:
    problems = {
        "A quadratic without noise": quadratic(0.0),
        "A quadratic with noise": quadratic(0.3),
        "Logistic regression with rare features": rare_features(),
    }
    header = ["arm", "rate", f"after {EARLY}", "rate", f"after {STEPS:,}"]
    header += [f"gradient x {scale:g}" for scale in SCALES]
    arms = read_arms()
    print("# Optimizers on convex problems\n")
    print(
        "The percentage of the excess loss that is left: the median of five seeds, and their range."
    )
    for title, problem in problems.items():
        sheet = Sheet(header, [row(problem, *arm) for arm in arms.items()], 1)
        print(f"\n## {title}\n", *FORMATS["markdown"].sheet(sheet), sep="\n")


if __name__ == "__main__":
    main()
