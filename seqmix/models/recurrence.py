"""A differentiable recurrence that stops at the batch's real length.

Autodiff of `lax.scan` pays for every padded step, and adds to each weight's gradient at every
step. Here the number of steps is a traced value, so a few padded shapes serve all lengths, and a
weight's gradient is one product for a block of steps. The cell stays plain forward code: it only
has to reach its weights through `maps`.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from seqmix.products import Affine

Tree = Any
Maps = Mapping[str, Any]  # each is a function from an array to an array
Step = Callable[[Maps, Tree, Tree, Tree, Array], tuple[Tree, Tree]]

BLOCK = 4  # steps to one weight-gradient product


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def recur(cell: Step, maps: Maps, context: Tree, carry: Tree, inputs: Tree, steps: Array) -> Tree:
    """Stack the outputs of `carry, output = cell(maps, context, carry, inputs[t], t)`.

    Args:
        cell: Calls each of `maps` exactly once, and closes over no traced value.
        maps: Callable pytrees, such as `Affine`, that also accept a leading time axis.
        context: What else the cell reads, such as masks and keys. It gets no gradient.
        carry: The first carry.
        inputs: Time-major floats.
        steps: How many steps to take. Later outputs are zero.
    """
    return _forward(cell, maps, context, carry, inputs, steps)[0]


def _row(buffers: Tree, index: Array | int) -> Tree:
    return jax.tree.map(lambda x: lax.dynamic_index_in_dim(x, index, keepdims=False), buffers)


def _with_row(buffers: Tree, index: Array, row: Tree) -> Tree:
    return jax.tree.map(lambda x, y: lax.dynamic_update_index_in_dim(x, y, index, 0), buffers, row)


def _buffers(length: int, row: Tree) -> Tree:
    return jax.tree.map(lambda x: jnp.zeros((length, *x.shape), x.dtype), row)


def _forward(
    cell: Step, maps: Maps, context: Tree, carry: Tree, inputs: Tree, steps: Array
) -> tuple[Tree, Tree]:
    def record(carry: Tree, t: Array) -> tuple[Tree, Tree]:
        results = {}

        def call(name: str, x: Array) -> Array:
            results[name] = maps[name](x)
            return results[name]

        watched = {name: partial(call, name) for name in maps}
        following, output = cell(watched, context, carry, _row(inputs, t), t)
        return following, (output, (carry, results))

    def advance(t: Array, loop: Tree) -> Tree:
        carry, row = record(loop[0], t)
        return carry, _with_row(loop[1], t, row)

    length = len(jax.tree.leaves(inputs)[0])
    empty = _buffers(length, jax.eval_shape(record, carry, jnp.int32(0))[1])
    outputs, tape = lax.fori_loop(0, steps, advance, (carry, empty))[1]
    return outputs, (maps, context, inputs, steps, tape)


@jax.custom_jvp
def _known(value: Array, recomputed: Array) -> Array:
    """`value`, with the gradient of both. The compiler drops the work of recomputing it."""
    return value


_known.defjvp(lambda primals, tangents: (primals[0], tangents[0] + tangents[1]))


def _backward(cell: Step, saved: Tree, d_outputs: Tree) -> Tree:
    maps, context, inputs, steps, tape = saved
    ready = {
        name: x.for_a_backward_loop() if isinstance(x, Affine) else x for name, x in maps.items()
    }

    def replay(t: Array, x: Tree, carry: Tree, results: Tree) -> Tree:
        arguments = {}

        def call(name: str, argument: Array) -> Array:
            arguments[name] = argument
            return _known(results[name], ready[name](argument))

        return cell({name: partial(call, name) for name in maps}, context, carry, x, t), arguments

    def step_back(t: Array, d_carry: Tree) -> Tree:
        _, pull, arguments = jax.vjp(
            partial(replay, t), _row(inputs, t), *_row(tape, t), has_aux=True
        )
        d_input, d_carry, d_results = pull((d_carry, _row(d_outputs, t)))
        return d_carry, d_input, (arguments, d_results)

    def block_back(block: Array, loop: Tree) -> Tree:
        last = steps - 1 - block * BLOCK

        def retreat(i: Array, loop: Tree) -> Tree:
            d_carry, d_input, factors = step_back(last - i, loop[0])
            return d_carry, _with_row(loop[1], last - i, d_input), _with_row(loop[2], i, factors)

        d_maps, d_carry, d_inputs = loop
        d_carry, d_inputs, (arguments, d_results) = lax.fori_loop(
            0, jnp.minimum(BLOCK, last + 1), retreat, (d_carry, d_inputs, _buffers(BLOCK, factors))
        )
        _, pull = jax.vjp(lambda maps: {name: maps[name](arguments[name]) for name in maps}, maps)
        return jax.tree.map(jnp.add, d_maps, *pull(d_results)), d_carry, d_inputs

    zeros = jax.tree.map(lambda x: jnp.zeros(x.shape), (maps, _row(tape[0], 0), inputs))
    factors = jax.eval_shape(step_back, jnp.int32(0), zeros[1])[2]
    d_maps, d_carry, d_inputs = lax.fori_loop(0, -(-steps // BLOCK), block_back, zeros)
    return jax.tree.map(lambda d, x: d.astype(x.dtype), d_maps, maps), None, d_carry, d_inputs, None


recur.defvjp(_forward, _backward)
