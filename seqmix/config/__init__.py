"""The settings of a run, and reading them."""

from seqmix.config.reading import ConfigLike, as_config, read_config
from seqmix.config.schema import Config

__all__ = ["Config", "ConfigLike", "as_config", "read_config"]
