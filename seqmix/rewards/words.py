"""From a model's tokens to the hashes of the words that they spell."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from seqmix.tokens import Sequences, Spelling


def spell_words(tokens: Sequences, spelling: Spelling) -> Sequences:
    """What `hash_words` gives on the host for the text of `tokens`, however that was segmented."""

    def read(word: tuple[Array, Array], piece: Spelling) -> tuple[tuple[Array, Array], tuple]:
        so_far, is_started = (jnp.where(piece.opens_word, jnp.zeros_like(x), x) for x in word)
        word = (so_far * piece.shift + piece.value, is_started | piece.has_letters)
        return word, (word[0], piece.has_letters & ~is_started)

    def spell(ids: Array, real: Array) -> Sequences:
        pieces = jax.tree.map(lambda table: jnp.asarray(table)[ids], spelling)
        _, (hashes, starts) = lax.scan(read, (jnp.uint32(0), jnp.bool_(False)), pieces)
        # A word's hash is the running hash at the last of its tokens that has letters.
        owners = jnp.where(real & pieces.has_letters, starts.cumsum() - 1, len(ids))
        last = jnp.zeros_like(ids).at[owners].max(jnp.arange(len(ids)), mode="drop")
        return Sequences(hashes[last], (starts & real).sum())

    return jax.vmap(spell)(tokens.ids, tokens.mask)
