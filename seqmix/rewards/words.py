"""From a model's tokens to the hashes of the words that they spell."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from seqmix.tokens import Sequences, Spelling


def spell_words(tokens: Sequences, spelling: Spelling) -> Sequences:
    """What `hash_words` gives on the host for the text of `tokens`, however that was segmented."""

    def read(word: tuple[Array, Array], part: Spelling) -> tuple[tuple[Array, Array], tuple]:
        so_far, is_started = (jnp.where(part.opens_word, jnp.zeros_like(x), x) for x in word)
        word = (so_far * part.shift + part.value, is_started | part.has_letters)
        return word, (word[0], part.has_letters & ~is_started)

    def spell(ids: Array, real: Array) -> Sequences:
        parts = jax.tree.map(lambda table: jnp.asarray(table)[ids].ravel(), spelling)
        real = real.repeat(spelling.value.shape[1])
        _, (hashes, starts) = lax.scan(read, (jnp.uint32(0), jnp.bool_(False)), parts)
        # A word's hash is the running hash at the last of its parts that has letters.
        places = jnp.arange(len(real))
        owners = jnp.where(real & parts.has_letters, starts.cumsum() - 1, len(real))
        last = jnp.zeros_like(places).at[owners].max(places, mode="drop")
        return Sequences(hashes[last], (starts & real).sum())

    return jax.vmap(spell)(tokens.ids, tokens.mask)
