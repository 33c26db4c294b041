"""The setting of a reward or a validation metric."""

import math
from collections.abc import Hashable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from seqmix.config.code import load_function, names_code
from seqmix.errors import suggestion
from seqmix.metrics import NAMES, Metric


def _check_term(term: Any) -> Any:
    if term == "constant":
        raise ValueError("`constant` is a control. It can only be a whole reward.")
    if not (callable(term) or names_code(term) or term in NAMES):
        hint = suggestion(term, NAMES)
        raise ValueError(f"there is no {term!r}. {hint} Or write file.py:function.")
    if not isinstance(term, Hashable):
        raise ValueError("a reward must be hashable. For a dataclass, set frozen=True.")
    return term


def _check_metric(metric: Any) -> Any:
    if not isinstance(metric, Mapping):
        return _check_term(metric)
    weights = metric.values()
    if not all(type(x) in (int, float) and math.isfinite(x) for x in weights) or not any(weights):
        raise ValueError("give each term a weight, as in {bleu: 0.7, rougeL: 0.3}, and not all 0.")
    return {_check_term(term): float(weight) for term, weight in metric.items()}


MetricConfig = Annotated[Any, AfterValidator(lambda x: x if x is None else _check_metric(x))]
RewardConfig = Annotated[Any, AfterValidator(lambda x: x if x == "constant" else _check_metric(x))]


def load_metric(metric: Metric, key: str) -> Metric:
    """With a function in place of each `file.py:function`."""
    if isinstance(metric, Mapping):
        return {load_function(term, key): weight for term, weight in metric.items()}
    return load_function(metric, key)
