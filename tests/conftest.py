import gc
import os
import signal
import tempfile
from importlib.metadata import version

import pytest
from hypothesis import settings

from tests.support import tiny_config

# Through the environment, so that commands run by the tests get them too.
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"
os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = str(2**30)  # also makes JAX lock the cache
# Tiny models spend their time compiling, which these make three times as quick.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
    + " --xla_cpu_use_fusion_emitters=false" * version("jaxlib").startswith("0.10.")
)

gc.set_threshold(100_000)  # tracing makes many objects

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    from seqmix.data.grammar import write_corpus

    return write_corpus(tmp_path_factory.mktemp("corpus"), train=600, valid=60, test=20)


@pytest.fixture
def config(data):
    return tiny_config(data)


@pytest.fixture
def one_bucket(monkeypatch):
    """For a test that needs programs of its own, in which each bucket would be compiled."""
    monkeypatch.setattr("seqmix.data.batches.MAX_BUCKETS", 1)


@pytest.fixture(scope="session")
def trained(data, tmp_path_factory):
    """An unbroken run of `config`. Tests must not change its folder."""
    import seqmix

    return seqmix.fit(tiny_config(data), tmp_path_factory.mktemp("trained"), progress=False)


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=2, help="at random moments, for each command")


def pytest_configure(config):
    """Workers and the commands they start share one compilation cache, which lasts one test run."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache.name
