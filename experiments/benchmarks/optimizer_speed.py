"""The time of one jitted update, for each optimizer that optax has too."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from seqmix import optim
from seqmix.tables import aligned

RATE, ALLOCATIONS, ROUNDS, CALLS = 1e-3, 7, 5, 10
PAIRS = {
    "sgd": (optim.sgd(RATE), optax.sgd(RATE)),
    "momentum": (optim.momentum(RATE), optax.sgd(RATE, momentum=0.9)),
    "adagrad": (optim.adagrad(RATE), optax.adagrad(RATE, initial_accumulator_value=0)),
    "rmsprop": (optim.rmsprop(RATE), optax.rmsprop(RATE)),
    "adadelta": (optim.adadelta(RATE), optax.adadelta(RATE)),
    "adam": (optim.adam(RATE), optax.adam(RATE)),
    "noise: optax.adam twice": (optax.adam(RATE), optax.adam(RATE)),
}
TREES = {"1 x 4M": [(2048, 2048)], "200 x 1K": [(32, 32)] * 200}


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def update(optimizer: optax.GradientTransformation, carry: Any, gradient: Any) -> Any:
    updates, state = optimizer.update(gradient, carry[1], carry[0])
    return optax.apply_updates(carry[0], updates), state


def stopwatch(optimizer: optax.GradientTransformation, values: list) -> Callable[[], float]:
    """A function that gives the milliseconds of an update, applied to the parameters in place."""
    params, gradient = ([jnp.array(x) for x in values] for _ in range(2))
    carry = params, optimizer.init(params)

    def measure() -> float:
        nonlocal carry
        started = time.perf_counter()
        for _ in range(CALLS):
            carry = update(optimizer, carry, gradient)
        jax.block_until_ready(carry)
        return (time.perf_counter() - started) / CALLS * 1e3

    measure()
    return measure


def race(pair: tuple, shapes: list[tuple]) -> list[float]:
    """Both times and their ratio. They take turns, on several allocations: each sways a time."""
    rng, times = np.random.default_rng(0), []
    values = [rng.normal(size=shape).astype("float32") for shape in shapes]
    for _ in range(ALLOCATIONS):
        watches = [stopwatch(optimizer, values) for optimizer in pair]
        times += [[watch() for watch in watches] for _ in range(ROUNDS)]
    ours, theirs = np.transpose(times)
    return [np.median(ours), np.median(theirs), np.median(ours / theirs)]


def main() -> None:
    rows = [["", *(f"{tree} {column}" for tree in TREES for column in ("ms", "optax ms", "ratio"))]]
    for name, pair in PAIRS.items():
        rows.append([name, *(x for shapes in TREES.values() for x in race(pair, shapes))])
    print(f"One update on {jax.devices()[0].device_kind}; a ratio below 1 is faster than optax")
    print(*aligned(rows), sep="\n")


if __name__ == "__main__":
    main()
