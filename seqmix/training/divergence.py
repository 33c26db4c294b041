"""Signs that training has blown up. Each check returns the symptom in words, or None.

Clipping, Adam and layer norms keep a wrecked model's numbers finite, so NaN is not the only sign.
"""

import math
from collections.abc import Mapping

_TIMES_WORSE_THAN_GUESSING = 10
_LEAST_TELLING_SCORE, _LEAST_TELLING_SENTENCES = 10, 50


def in_figures(figures: Mapping[str, float], vocabulary: int) -> str | None:
    for name, value in figures.items():
        if not math.isfinite(value):
            return f"the {name.replace('_', ' ')} is {value}"
    loss, guessing = figures.get("cross_entropy", 0), math.log(vocabulary)
    if loss > _TIMES_WORSE_THAN_GUESSING * guessing:
        return f"the cross entropy is {loss:.3g}, where blind guessing gets {guessing:.3g}"
    return None


def in_score(score: float, best: float, sentences: int) -> str | None:
    is_telling = best >= _LEAST_TELLING_SCORE and sentences >= _LEAST_TELLING_SENTENCES
    if is_telling and score < best / 20:
        return f"the validation score fell to {score:.2f}"
    return None
