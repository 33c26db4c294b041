"""The time of one jitted update, for each optimizer that optax has too."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from seqmix import optim
from seqmix.cli.output import table

RATE, ROUNDS, CALLS = 1e-3, 31, 10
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


def stopwatch(optimizer: optax.GradientTransformation, shapes: list[tuple]) -> Callable[[], float]:
    """A function that gives the milliseconds of an update, applied to the parameters in place."""
    rng = np.random.default_rng(0)
    params, gradient = (
        jax.device_put([rng.normal(size=shape).astype("float32") for shape in shapes])
        for _ in range(2)
    )
    carry = params, optimizer.init(params)

    @partial(jax.jit, donate_argnums=0)
    def update(carry: Any, gradient: Any) -> Any:
        updates, state = optimizer.update(gradient, carry[1], carry[0])
        return optax.apply_updates(carry[0], updates), state

    def measure() -> float:
        nonlocal carry
        started = time.perf_counter()
        for _ in range(CALLS):
            carry = update(carry, gradient)
        jax.block_until_ready(carry)
        return (time.perf_counter() - started) / CALLS * 1e3

    measure()
    return measure


def main() -> None:
    rows = [["", *(f"{tree} {column}" for tree in TREES for column in ("ms", "optax ms", "ratio"))]]
    for name, pair in PAIRS.items():
        rows.append([name])
        for shapes in TREES.values():
            watches = [stopwatch(optimizer, shapes) for optimizer in pair]
            # The two take turns, so that a drift in the machine's speed meets both.
            times = np.array([[watch() for watch in watches] for _ in range(ROUNDS)])
            rows[-1] += [*np.median(times, 0), np.median(times[:, 0] / times[:, 1])]
    print(f"One update on {jax.devices()[0].device_kind}; a ratio below 1 is faster than optax")
    print(*table(rows), sep="\n")


if __name__ == "__main__":
    main()
