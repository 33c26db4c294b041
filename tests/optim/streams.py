"""Streams of 1,000 gradients, and the steps that an optimizer takes along them."""

import jax
import numpy as np

_rng = np.random.default_rng(0)
_NOISE = (_rng.normal(0.3, 1, (1000, 12)) * np.logspace(-2, 1, 12)).astype("float32")
STREAMS = {
    "noisy": _NOISE,
    "tiny": _NOISE * np.float32(1e-12),
    "zero": _NOISE * 0,
    "sparse": _NOISE * (_rng.random((1000, 12)) < 0.02),
}
ALL = np.stack(list(STREAMS.values()))
SPLIT = 8  # the first 8 numbers are one tensor, and the other 4 another


def steps_of(optimizer, streams=ALL):
    """What is subtracted from the parameters, as [stream, step, 12]."""

    def follow(stream):
        trees = {"a": stream[:, :SPLIT].reshape(len(stream), 2, -1), "b": (stream[:, SPLIT:],)}
        state = optimizer.init(jax.tree.map(lambda x: x[0], trees))
        return jax.lax.scan(lambda state, g: optimizer.update(g, state, g)[::-1], state, trees)[1]

    trees = jax.jit(jax.vmap(follow))(streams)
    return -np.concatenate([trees["a"].reshape(*streams.shape[:2], -1), *trees["b"]], -1)


def assert_same_path(steps, expected, tolerance=2e-5):
    """Each step and each position on the way, relative to the size of that coordinate's."""
    for ours, theirs in ((steps, expected), (steps.cumsum(1, float), expected.cumsum(1, float))):
        assert (abs(ours - theirs) <= tolerance * abs(theirs).max(1, keepdims=True)).all()
