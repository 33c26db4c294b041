"""The run that `start_from` names, whose weights and vocabularies a new run takes over."""

import hashlib
from typing import Any, NamedTuple, Self

import jax

from seqmix.config import Config
from seqmix.config.code import names_code
from seqmix.data.tokenizers import Tokenizers
from seqmix.errors import SeqmixError
from seqmix.inference.run import best_params
from seqmix.protocol import Params
from seqmix.store import RunFolder
from seqmix.training.defaults import fill_tokenizer


class Parent(NamedTuple):
    name: str
    config: Config
    tokenizers: Tokenizers
    params: Params

    @classmethod
    def read(cls, path: str) -> Self:
        folder = RunFolder(path)
        params = best_params(folder, folder.stage_with_weights())
        tokenizers = Tokenizers.from_stored(folder.tokenizers())
        return cls(f"start_from: {folder.path}", folder.manifest().config, tokenizers, params)

    def adopt(self, config: Config) -> Config:
        """`config` with this run's tokenizer settings, if it describes the same kind of model."""
        inherited = dict(self.config.data.tokenizer) | {"write_unknown": None}
        config = fill_tokenizer(config, **inherited)
        theirs, ours = _architecture(self.config), _architecture(config)
        for key in ours:
            if theirs.get(key, ours[key]) != ours[key]:
                raise SeqmixError(
                    f"{self.name} has {key} {theirs[key]}, but here it is {ours[key]}."
                )
        return config

    def fingerprint(self) -> str:
        weights = b"".join(x.tobytes() for x in jax.tree.leaves(self.params))
        return hashlib.sha256(weights).hexdigest()


def _architecture(config: Config) -> dict[str, Any]:
    """Of a user's model, only the shapes of the weights can be compared."""
    is_own = isinstance(config.model.kind, str) and not names_code(config.model.kind)
    model = dict(config.model) if is_own else {"kind": "your own"}
    keys = {f"model.{key}": value for key, value in model.items() if key != "dropout"}
    return keys | {"data.tokenizer.kind": config.data.tokenizer.kind}
