"""What a reward or a validation metric can be: a name, a function, or a weighted sum of these."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from seqmix.words import Words

# From outputs, references and sources to a float for each output.
RewardFunction = Callable[[list[str], list[Any], Any], Sequence[float]]
Term = str | RewardFunction
Metric = Term | Mapping[Any, float]


class Rouge(NamedTuple):
    order: int | None  # of the n-grams; None for the longest common subsequence
    is_recall: bool


ROUGES = {
    f"rouge{order or 'L'}{'_recall' * is_recall}": Rouge(order, is_recall)
    for order in (1, 2, 3, 4, None)
    for is_recall in (False, True)
}
ON_DEVICE = ("bleu", *ROUGES, "edit")
NAMES = (*ON_DEVICE, "chrf")


def terms(metric: Metric) -> dict[Any, float]:
    """Each term with its weight."""
    return dict(metric) if isinstance(metric, Mapping) else {metric: 1.0}


def name_of(metric: Metric) -> str:
    if isinstance(metric, Mapping):
        return " + ".join(f"{weight:g} {name_of(term)}" for term, weight in metric.items())
    if isinstance(metric, str):
        return metric.rpartition(":")[2]
    return getattr(metric, "__name__", type(metric).__name__)


def usual_words(metric: Metric, tokenize: str) -> Words:
    """The splitting that comes closest to how this metric is usually reported."""
    if tokenize == "none":
        return "spaces"
    if tokenize in ("char", "zh"):
        return "characters"
    return "alphanumeric" if all(term in ROUGES for term in terms(metric)) else "punctuation"
