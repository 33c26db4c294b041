"""The compiled call: several updates, each of which encodes, samples, rewards and descends."""

from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array, lax

from seqmix.axes import shard_rows
from seqmix.data.examples import Shape
from seqmix.models.building import with_dropout
from seqmix.objectives import Objective, Outcome
from seqmix.objectives.health import Sums
from seqmix.objectives.policy import sample_limit
from seqmix.protocol import Model, Params, bind
from seqmix.tokens import Batch, Draws
from seqmix.training.optimizer import Optimizer


class Program(struct.PyTreeNode):
    """A stage as the device sees it. Shapes are static; numbers are traced, and compile nothing."""

    module: nn.Module = struct.field(pytree_node=False)
    shapes: tuple[Shape, ...] = struct.field(pytree_node=False)
    precision: str = struct.field(pytree_node=False)
    objective: Objective
    optimizer: Optimizer
    dropout: float | None  # takes the place of the module's
    seed: int
    stage: int

    @property
    def key(self) -> Array:
        return jax.random.fold_in(jax.random.key(self.seed), 1 + self.stage)

    def model(self, params: Params) -> Model:
        """Products compute in their kernel's precision, so this one cast sets it for the step."""

        def cast(path: Any, x: Array) -> Array:
            return x.astype(self.precision) if path[-1].key == "kernel" else x

        return bind(with_dropout(self.module, self.dropout), jax.tree.map_with_path(cast, params))

    def keys(self, step: Array, batches: int) -> Array:
        return jax.random.split(jax.random.fold_in(self.key, step), batches)


class TrainState(NamedTuple):
    step: Array
    params: Params
    optimizer: optax.OptState
    objective: Any


@jax.jit
def first_state(program: Program, params: Params) -> TrainState:
    optimizer = program.optimizer.init(params)
    objective = program.objective.init(bind(program.module, params))
    return TrainState(jnp.int32(0), params, optimizer, objective)


def crop(batch: Batch, shape: Shape) -> Batch:
    rows, draws = shape.rows, batch.draws
    if draws:
        tokens = draws.tokens.crop(rows, sample_limit(shape.target))
        draws = Draws(tokens, draws.cut_off[:rows], draws.host_rewards[:rows])
    source, target = batch.source.crop(rows, shape.source), batch.target.crop(rows, shape.target)
    return shard_rows(Batch(source, target, batch.references.crop(rows, shape.reference), draws))


def _gradient(
    program: Program, state: TrainState, key: Array, batch: Batch, bucket: Array
) -> tuple[tuple[Array, Params], Outcome]:
    """The loss with its gradient, in the shape of the batch's bucket."""

    def loss(params: Params, shape: Shape) -> tuple[Array, Outcome]:
        model = program.model(params)
        return program.objective.loss(model, state.objective, crop(batch, shape), key, state.step)

    branches = [jax.value_and_grad(partial(loss, shape=s), has_aux=True) for s in program.shapes]
    (value, outcome), gradient = lax.switch(bucket, branches, state.params)
    return (value, gradient), outcome


def accumulated_gradient(
    program: Program, state: TrainState, batches: Batch, buckets: Array
) -> tuple[tuple[Array, Params], Outcome]:
    """Each batch weighs as many gold tokens as it has, so that together they act as one."""
    keys = program.keys(state.step, len(buckets))
    if len(buckets) == 1:
        return _gradient(program, state, keys[0], *jax.tree.map(lambda x: x[0], (batches, buckets)))

    def add(carry: Any, inputs: tuple[Array, Batch, Array]) -> tuple[Any, Sums]:
        total, objective = carry
        result, outcome = _gradient(program, state._replace(objective=objective), *inputs)
        share = inputs[1].target.lengths.sum() / batches.target.lengths.sum()
        return (optax.tree.add_scale(total, share, result), outcome.state), outcome.sums

    nothing = jnp.float32(0), optax.tree.zeros_like(state.params)
    (total, objective), sums = lax.scan(add, (nothing, state.objective), (keys, batches, buckets))
    return total, Outcome(objective, jax.tree.map(jnp.sum, sums))


def _update(
    program: Program, state: TrainState, batches: Batch, buckets: Array
) -> tuple[TrainState, Sums]:
    (loss, gradient), outcome = accumulated_gradient(program, state, batches, buckets)
    updates, optimizer = program.optimizer.update(gradient, state.optimizer, state.params, loss)
    params = optax.apply_updates(state.params, updates)
    sums = outcome.sums | {"gradient_norm": optax.tree.norm(gradient)}
    return TrainState(state.step + 1, params, optimizer, outcome.state), sums


@partial(jax.jit, donate_argnames="state")
def run_updates(
    program: Program, state: TrainState, batches: Batch, buckets: Array, count: Array
) -> tuple[TrainState, Sums]:
    """Make `count` updates, and add up their health sums.

    `batches` and `buckets` have two leading axes: updates, and the batches that one accumulates. A
    short call ends by its count, since even a batch of filler would move Adam.
    """

    @jax.jit  # so that finding the sums' shapes does not trace the update a second time
    def update(state: TrainState, index: Array) -> tuple[TrainState, Sums]:
        return _update(program, state, *jax.tree.map(lambda x: x[index], (batches, buckets)))

    def advance(index: Array, loop: tuple[TrainState, Sums]) -> tuple[TrainState, Sums]:
        state, sums = update(loop[0], index)
        return state, jax.tree.map(jnp.add, loop[1], sums)

    zeros = optax.tree.zeros_like(jax.eval_shape(update, state, count)[1])
    return lax.fori_loop(jnp.zeros_like(count), count, advance, (state, zeros))
