"""One suite for every model. A new one adds a row."""

import pytest

from seqmix.models import Pooled, Recurrent, Transformer
from seqmix.testing import check_model

MODELS = {
    "lstm": (Recurrent, {}),
    "gru, 2 layers, no attention": (Recurrent, {"cell": "gru", "layers": 2, "attention": False}),
    "lstm on a vector": (Recurrent, {"source_shape": [6]}),
    "pooled lstm": (Pooled, {}),
    "pooled elman on a grid": (Pooled, {"cell": "elman", "source_shape": [2, 3, 6]}),
    "transformer": (Transformer, {"layers": 2, "heads": 2}),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_contract_holds(name):
    factory, options = MODELS[name]
    check_model(factory, width=8, dropout=0.5, **options)
