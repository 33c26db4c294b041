"""The settings of a run, and the errors that they can raise."""

from seqmix.config.reading import ConfigLike, as_config, read_config
from seqmix.config.schema import Config

__all__ = ["Config", "ConfigLike", "as_config", "read_config"]
