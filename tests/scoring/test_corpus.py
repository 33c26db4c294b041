import math

import pytest

from seqmix import SeqmixError
from seqmix.scoring import score


def test_bleu_equals_a_count_by_hand():
    result = score(["a b c d x", "e f"], [["a b c d y z", "e f"]], tokenize="none")
    by_hand = 100 * math.exp(1 - 8 / 7) * (6 / 7 * 4 / 5 * 2 / 3 * 1 / 2) ** 0.25
    assert result.score == pytest.approx(by_hand)
    assert "tok:none" in result.signature


def test_a_blank_reference_does_not_waive_the_brevity_penalty():
    outputs, references = ["a b c d"], ["a b c d e f g h i j k l"]
    assert score(outputs, [references, [" "]]) == score(outputs, [references])


@pytest.mark.parametrize(
    ("outputs", "references"),
    [
        (["a b", "c d"], [["a b"], ["c d"]]),
        (["a b", "c d"], ["ab", "cd"]),
        (["a b"], [["a b", "c d"]]),
        (["a b"], []),
        ([], [[]]),
        ("ab", [["a", "b"]]),
    ],
    ids=["transposed", "flat", "unequal", "no references", "empty", "a string"],
)
def test_wrong_shapes_raise(outputs, references):
    with pytest.raises(SeqmixError):
        score(outputs, references)
