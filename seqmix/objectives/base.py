"""What training asks of an objective."""

from typing import Any, NamedTuple

from flax import struct
from jax import Array

from seqmix.objectives.health import Sums
from seqmix.protocol import Model
from seqmix.tokens import Batch


class Outcome(NamedTuple):
    state: Any  # what the objective carries to the next update
    sums: Sums


class Objective(struct.PyTreeNode):
    """A pytree of numbers that gives a batch's loss.

    A loss is a sum over tokens, divided by the count of gold tokens. A divisor that depended on the
    samples would bias the gradient.
    """

    def init(self, model: Model) -> Any:
        """The first state, given the model that the stage starts from."""
        return None

    def loss(
        self, model: Model, state: Any, batch: Batch, key: Array, step: Array
    ) -> tuple[Array, Outcome]:
        raise NotImplementedError

    def figures(self, step: int) -> dict[str, float]:
        """Where its curriculum stands, for the log."""
        return {}
