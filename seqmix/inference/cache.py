"""Compiled programs are kept on disk, for each user."""

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache


def cache_compilations() -> None:
    """A cache that the user has set up is left as it is."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        compilation_cache.set_cache_dir(str(platformdirs.user_cache_path("seqmix") / "compiled"))
        jax.config.update("jax_compilation_cache_max_size", 2**30)
        compilation_cache.reset_cache()  # after a first compilation, JAX would not look again
