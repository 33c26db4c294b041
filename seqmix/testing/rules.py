"""Running a contract's rules, and saying in plain words which are broken."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Tree = Any


class BreachError(Exception):
    """A broken rule, in plain words."""


def enforce(suite: object, heading: str) -> None:
    """Call the suite's `rule_` methods in order. A rule's docstring is what a user reads."""
    first, *others = (rule for name, rule in vars(type(suite)).items() if name.startswith("rule_"))
    # Every other rule would repeat a failure of the first.
    failures = _try(first, suite) or [failure for rule in others for failure in _try(rule, suite)]
    if failures:
        raise AssertionError("\n".join([heading, *failures]))


def _try(rule: Callable[[Any], None], suite: object) -> list[str]:
    try:
        rule(suite)
    except BreachError as breach:
        return [f"- {rule.__doc__} But {breach}."]
    except Exception as error:
        summary = str(error).split("\n")[0]
        return [f"- {rule.__doc__} But it raised {type(error).__name__}: {summary}"]
    return []


def same(actual: Tree, expected: Tree, breach: str, tolerance: float = 1e-3) -> None:
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        a, b = np.asarray(a, float), np.asarray(b, float)
        if not np.allclose(a, b, 0, tolerance * np.abs(b).max()):
            raise BreachError(breach)


def same_layout(actual: Tree, expected: Tree, what: str) -> None:
    structures: list[Any] = [jax.tree.structure(tree) for tree in (actual, expected)]
    if structures[0] != structures[1]:
        raise BreachError(f"{what} is {structures[0]}, not {structures[1]}")
    for (path, a), b in zip(
        jax.tree.leaves_with_path(actual), jax.tree.leaves(expected), strict=True
    ):
        found, wanted = (f"{jnp.result_type(x)}{list(jnp.shape(x))}" for x in (a, b))
        if found != wanted:
            raise BreachError(f"{what}{jax.tree_util.keystr(path)} is {found}, not {wanted}")
