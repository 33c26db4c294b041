from functools import partial

import jax
import numpy as np
import pytest

from seqmix.data.tokenizer import Tokenizer
from seqmix.decoding import beam_search, generate
from seqmix.models import Transformer
from seqmix.protocol import bind
from seqmix.tokens import END, Sequences
from tests.toy import chosen, every_output, plain_log_probs, rows_of, toy_batch, toy_model

TWO_WORDS = Tokenizer("word", ["a", "b"])
SOURCES = ["a b c", "h g", "d", "e e f a b"]
SOURCE = toy_batch(SOURCES, SOURCES).source


@partial(jax.jit, static_argnums=(0, 4, 5))
def search(module, params, source, limits, beam, n_best, alpha):
    model = bind(module, params)
    return beam_search(model, model.encode(source, None), limits, 9, beam, alpha, n_best)


@partial(jax.jit, static_argnums=0)
def log_probs(module, params, source, ids):
    return plain_log_probs(bind(module, params), source, ids)


@partial(jax.jit, static_argnums=0)
def decode_greedily(module, params, source, limits):
    model = bind(module, params)
    return generate(model, model.encode(source, None), limits, 9)


def as_lists(ids, lengths):
    return [row[:length].tolist() for row, length in zip(ids, lengths, strict=True)]


@pytest.mark.parametrize("n_best", [1, 3])
@pytest.mark.parametrize("alpha", [0.0, 0.6, 2.0, 6.0])
def test_a_wide_beam_equals_exhaustive_search(alpha, n_best):
    limits = np.array([5, 4, 5, 3], np.int32)
    for seed in range(3):
        module, params = toy_model(TWO_WORDS, seed=seed)
        found = jax.device_get(search(module, params, SOURCE, limits, 3**4 * 4, n_best, alpha))
        for row, limit in enumerate(limits):
            outputs, _ = every_output(len(TWO_WORDS), limit)
            padded = rows_of(outputs, 5, fillers=121 - len(outputs))
            source = jax.tree.map(lambda x, row=row: x[[row] * 121], SOURCE)
            total = (
                chosen(log_probs(module, params, source, padded.ids), padded.ids) * padded.mask
            ).sum(1)
            scores = np.asarray(total / ((5 + padded.lengths) / 6) ** alpha)[: len(outputs)]
            best = np.argsort(-scores)[:n_best]
            assert as_lists(found.ids[row], found.lengths[row]) == [outputs[i] for i in best]
            np.testing.assert_allclose(found.scores[row], scores[best], atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_greedy_takes_the_likeliest_token_and_equals_a_beam_of_one(seed):
    module, params = toy_model(TWO_WORDS, seed=seed)
    limits = np.array([9, 4, 0, 7], np.int32)
    tokens, cut_off = jax.device_get(decode_greedily(module, params, SOURCE, limits))
    likeliest = log_probs(module, params, SOURCE, tokens.ids).argmax(-1)
    np.testing.assert_array_equal(tokens.ids[tokens.mask], likeliest[tokens.mask])
    for output, limit, is_cut in zip(as_lists(*tokens), limits, cut_off, strict=True):
        assert END not in output[:-1]
        assert is_cut == (limit > 0 and output[-1] != END)
        assert len(output) == limit if is_cut else len(output) <= limit
    for alpha in (0.0, 3.0):
        found = search(module, params, SOURCE, limits, 1, 1, alpha)
        assert as_lists(found.ids[:, 0], found.lengths[:, 0]) == as_lists(*tokens)


def test_a_model_that_never_ends_still_gives_distinct_results():
    module, params = toy_model()
    params["output"]["bias"][END] = -1e4
    limits = np.array([9, 4, 2, 7], np.int32)
    found = jax.device_get(search(module, params, SOURCE, limits, 4, 4, 1.0))
    assert np.isfinite(found.scores).all()
    assert (np.diff(found.scores) <= 0).all()
    for ids, lengths, limit in zip(found.ids, found.lengths, limits, strict=True):
        assert (lengths == limit).all()
        assert len({tuple(output) for output in as_lists(ids, lengths)}) == 4


def test_a_cache_that_grows_and_rows_in_groups_give_each_output_its_own_score():
    module, params = toy_model(kind=Transformer, layers=1, heads=2)
    params["output"]["bias"][END] = -1e4
    limits = np.array([50, 4, 0, 17], np.int32)  # a beam of 20 takes two rows at a time
    model = bind(module, jax.device_put(params))
    # The source is closed over, so the memory holds a NumPy mask.
    decode = jax.jit(lambda: beam_search(model, model.encode(SOURCE, None), limits, 50, 20, 0, 20))
    found = jax.device_get(decode())
    for row in np.flatnonzero(limits):
        outputs = Sequences(found.ids[row], found.lengths[row])
        source = jax.tree.map(lambda x, row=row: x[[row] * 20], SOURCE)
        each = chosen(log_probs(module, params, source, outputs.ids), outputs.ids)
        assert outputs.lengths.max() == limits[row]
        np.testing.assert_allclose(found.scores[row], (each * outputs.mask).sum(1), rtol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_results_do_not_depend_on_batch_mates_or_padding(seed):
    module, params = toy_model(seed=seed)
    limits = np.array([3, 9, 5, 7], np.int32)
    together = jax.device_get(search(module, params, SOURCE, limits, 4, 4, 1.0))
    for row, line in enumerate(SOURCES):
        source = toy_batch([line], [line], width=12).source
        alone = jax.device_get(search(module, params, source, limits[[row]], 4, 4, 1.0))
        assert as_lists(alone.ids[0], alone.lengths[0]) == as_lists(
            together.ids[row], together.lengths[row]
        )
