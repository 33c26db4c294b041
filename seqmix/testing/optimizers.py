"""What an optimizer must do to work anywhere in optax, and in seqmix."""

import inspect
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from seqmix.testing.rules import BreachError, Tree, enforce, same, same_layout

Factory = Callable[..., optax.GradientTransformation]

_DEFAULT_NUMBER = 0.01
_STEPS = 6


def check_optimizer(factory: Factory, **arguments: Any) -> None:
    """Check the optimizer that `factory(**arguments)` makes, on two small tensors.

    A required argument that is not given is set to 0.01. Every float argument, defaults included,
    counts as a hyperparameter that a sweep may trace.

    Raises:
        AssertionError: Listing each rule that the optimizer breaks, and how.
    """
    if not callable(factory):
        raise AssertionError("Pass the function that makes the optimizer: `adam`, not `adam(0.1)`.")
    for name, parameter in inspect.signature(factory).parameters.items():
        if isinstance(parameter.default, float):
            arguments.setdefault(name, parameter.default)
        elif parameter.default is parameter.empty and not str(parameter).startswith("*"):
            arguments.setdefault(name, _DEFAULT_NUMBER)
    numbers = {name: x for name, x in arguments.items() if isinstance(x, float)}
    fixed = {name: x for name, x in arguments.items() if name not in numbers}
    name = getattr(factory, "__name__", "The optimizer")
    enforce(_Suite(partial(factory, **fixed), numbers), f"{name} breaks the optimizer contract:")


def _start(matrix: Any = jnp.float32, vector: Any = jnp.float32) -> Tree:
    values = np.linspace(-1.5, 2, 6)
    return {
        "matrix": jnp.asarray(values.reshape(2, 3), matrix),
        "vector": jnp.asarray(values, vector),
    }


def _update(optimizer: Any, gradient: Tree, state: Tree, params: Tree) -> tuple[Tree, Tree]:
    update = optax.with_extra_args_support(optimizer).update
    return update(gradient, state, params, value=jnp.float32(1))


def _steps(optimizer: Any, params: Tree, count: int = _STEPS, scale: float = 1.0) -> Tree:
    """The stacked updates under `lax.scan`, with gradients taken at `params` throughout."""
    gradient = jax.tree.map(lambda x: scale * x, params)
    return jax.lax.scan(
        lambda state, _: _update(optimizer, gradient, state, params)[::-1],
        optimizer.init(params),
        length=count,
    )[1]


class _Suite:
    def __init__(self, factory: Factory, numbers: dict[str, float]) -> None:
        self.factory, self.numbers = factory, numbers

    def make(self) -> optax.GradientTransformation:
        return self.factory(**self.numbers)

    def rule_runs(self) -> None:
        """The factory must give an `(init, update)` pair that runs under `jit` and `lax.scan`."""
        if not isinstance(optimizer := self.make(), optax.GradientTransformation):
            raise BreachError(f"it gave a {type(optimizer).__name__}")
        self._check_layout(_start())
        self.expected = _steps(optimizer, _start())

    def rule_descends(self) -> None:
        """Adding the updates to the parameters must lower the loss."""
        total = jax.tree.map(lambda x: x.sum(0), self.expected)
        if not optax.tree.vdot(total, _start()) < 0:
            raise BreachError("they do not point downhill. Is the sign flipped?")

    def rule_is_pure(self) -> None:
        """`update` must be a pure function, with all that it remembers in its state."""
        optimizer, params = self.make(), _start()
        state, steps = optimizer.init(params), []
        for _ in range(_STEPS):
            _update(optimizer, params, state, params)
            step, state = _update(optimizer, params, state, params)
            steps.append(step)
        stacked = jax.tree.map(lambda *x: np.stack(x), *steps)
        same(stacked, self.expected, "repeated calls in Python differ from compiled ones")

    def rule_survives_zeros(self) -> None:
        """Zero and tiny gradients must give finite updates."""
        steps = jax.jit(lambda scale: _steps(self.make(), _start(), scale=scale))
        for scale in (0.0, 1e-25):
            if not all(np.isfinite(x).all() for x in jax.tree.leaves(steps(scale))):
                raise BreachError(f"gradients of size {scale} give NaN or infinity")

    def rule_keeps_dtypes(self) -> None:
        """With bfloat16 and mixed parameters, dtypes must hold from step to step."""
        self._check_layout(_start(jnp.bfloat16, jnp.bfloat16))
        self._check_layout(_start(jnp.bfloat16, jnp.float32))

    def rule_remembers_precisely(self) -> None:
        """With bfloat16 parameters, moments and decay rates must stay float32."""
        params = _start(jnp.bfloat16, jnp.bfloat16)
        rough, exact = (
            jax.tree.map(lambda x: x[-1], _steps(self.make(), tree, 1000))
            for tree in (params, optax.tree.cast(params, jnp.float32))
        )
        same(rough, exact, "after 1,000 steps the update is over 3% from float32's", 0.03)

    def rule_traces(self) -> None:
        """Hyperparameters must work traced, under `jit` and `vmap`: no Python `if` on them."""
        if not self.numbers:
            return
        others = {name: x * 0.9 for name, x in self.numbers.items()}
        both = {name: jnp.array([x, others[name]]) for name, x in self.numbers.items()}
        mapped = jax.jit(jax.vmap(lambda numbers: _steps(self.factory(**numbers), _start())))(both)
        alone = self.expected, _steps(self.factory(**others), _start())
        for member, expected in enumerate(alone):
            actual = jax.tree.map(itemgetter(member), mapped)
            same(actual, expected, "a mapped member differs from the same one alone")

    def rule_injects(self) -> None:
        """It must work under `optax.inject_hyperparams`, and keep bfloat16 updates bfloat16."""

        def factory(**numbers: Any) -> optax.GradientTransformation:
            return self.factory(**numbers)

        # inject_hyperparams finds the hyperparameters by reading the signature.
        names = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in self.numbers]
        factory.__signature__ = inspect.Signature(names)  # type: ignore[attr-defined]
        injected = optax.inject_hyperparams(factory, hyperparam_dtype=jnp.float32)(**self.numbers)
        same(_steps(injected, _start()), self.expected, "the updates differ")
        params = _start(jnp.bfloat16, jnp.bfloat16)
        same_layout(_update(injected, params, injected.init(params), params)[0], params, "update")

    def rule_chains(self) -> None:
        """It must work under `optax.chain` and `optax.apply_if_finite`."""
        wrapped = optax.apply_if_finite(optax.chain(optax.identity(), self.make()), 1)
        same(_steps(wrapped, _start()), self.expected, "the updates differ")

    def rule_accumulates(self) -> None:
        """It must work under `optax.MultiSteps`."""
        wrapped = optax.MultiSteps(self.make(), 2)
        wrapped = optax.GradientTransformationExtraArgs(wrapped.init, wrapped.update)
        every_second = jax.tree.map(lambda x: x[1::2], _steps(wrapped, _start(), 2 * _STEPS))
        same(every_second, self.expected, "the updates differ")

    def rule_takes_parts_of_trees(self) -> None:
        """It must work on part of a tree, under `optax.masked` and `optax.partition`."""
        params = _start()
        alone = _steps(self.make(), {"matrix": params["matrix"]})["matrix"]
        labels = {"matrix": "own", "vector": "frozen"}
        for wrapped in (
            optax.masked(self.make(), {"matrix": True, "vector": False}),
            optax.partition({"own": self.make(), "frozen": optax.set_to_zero()}, labels),
        ):
            same(_steps(wrapped, params)["matrix"], alone, "the updates differ")

    def _check_layout(self, params: Tree) -> None:
        optimizer = self.make()
        state = optimizer.init(params)
        updates, following = jax.eval_shape(partial(_update, optimizer), params, state, params)
        same_layout(updates, params, "update")
        same_layout(following, state, "after one step, state")
