import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqmix.data.batches import MAX_BUCKETS, Batcher
from seqmix.data.examples import Examples
from seqmix.data.parallel import Parallel
from seqmix.data.ragged import FILLER
from seqmix.data.tokenizer import Tokenizer
from seqmix.data.tokenizers import Tokenizers


def examples(lengths):
    """Pair `i` repeats the token `i + 2`."""
    sources, targets = ([f"{i} " * n for i, n in enumerate(x)] for x in np.transpose(lengths))
    numbers = Tokenizer("word", [str(i) for i in range(len(lengths))])
    return Examples(Parallel(sources, [targets]), Tokenizers(numbers, numbers), "spaces", 250)


LENGTHS = np.random.default_rng(0).geometric(0.1, (2000, 2))


@given(
    lengths=st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=1, max_size=80),
    limit=st.sampled_from([(1, None), (7, None), (None, 30), (None, 200)]),
    epoch=st.integers(0, 3),
)
def test_an_epoch_holds_every_pair_once_and_whole(lengths, limit, epoch):
    batcher, (rows, tokens) = Batcher(examples(lengths), *limit), limit
    count, seen = batcher.batches_per_epoch, []
    assert len(batcher.shapes) <= MAX_BUCKETS
    buckets, chosen = batcher.chooser(0, 0)(range(epoch * count, (epoch + 1) * count))
    for bucket, indices in zip(buckets, chosen, strict=True):
        shape = batcher.shapes[bucket]
        if rows:
            assert shape.rows <= rows
        else:
            assert shape.rows == 1 or shape.rows * max(shape.source, shape.target) <= tokens
        batch = batcher.examples.pad(indices[: shape.rows], shape)
        for row, index in enumerate(indices[indices != FILLER]):
            found = [(side.ids[row] == index + 2).sum() for side in (batch.source, batch.target)]
            assert tuple(found) == lengths[index]
            seen.append(index)
    assert sorted(seen) == list(range(len(lengths)))


def test_the_order_follows_from_the_seed_and_the_step_alone():
    whole = Batcher(examples(LENGTHS), 16).chooser(5, 1)(range(400))
    part = Batcher(examples(LENGTHS), 16).chooser(5, 1)(range(250, 260))
    for a, b in zip(whole, part, strict=True):
        np.testing.assert_array_equal(a[250:260], b)


def test_seeds_share_the_buckets_and_differ_in_the_rows():
    batcher = Batcher(examples(LENGTHS), 16)
    (buckets, rows), (other_buckets, other_rows) = (
        batcher.chooser(s, 0)(range(99)) for s in (0, 1)
    )
    np.testing.assert_array_equal(buckets, other_buckets)
    assert (rows != other_rows).mean() > 0.8
    assert (np.diff(buckets) != 0).sum() > 20  # interleaved, not one bucket after another


@pytest.mark.parametrize(("stage", "epoch"), [(1, 0), (0, 1)])
def test_epochs_and_stages_are_shuffled_anew(stage, epoch):
    batcher = Batcher(examples(LENGTHS), 16)
    start = epoch * batcher.batches_per_epoch
    first, later = (
        batcher.chooser(0, 0)(range(50)),
        batcher.chooser(0, stage)(range(start, start + 50)),
    )
    assert (first[1] != later[1]).mean() > 0.9
