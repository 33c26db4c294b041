import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from seqmix import SeqmixError
from seqmix.config import read_config
from seqmix.config.sweep import read_sweep
from seqmix.data import datasets
from seqmix.data.datasets import locate

NAME, CONTENT = "toy/train.de", b"ein hund .\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file behind the only known dataset, on a local server."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        entry = f"http://127.0.0.1:{server.server_port}/file", hashlib.sha256(CONTENT).hexdigest()
        monkeypatch.setattr(datasets, "DOWNLOADS", {NAME: entry})
        monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
        monkeypatch.delenv("SEQMIX_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "file"
        server.shutdown()


def test_a_file_is_downloaded_once(served):
    served.write_bytes(CONTENT)
    assert locate(f"dataset:{NAME}").read_bytes() == CONTENT
    served.unlink()
    assert locate(f"dataset:{NAME}").read_bytes() == CONTENT


def test_a_compressed_file_is_checked_and_unpacked(served, monkeypatch):
    served.with_suffix(".gz").write_bytes(packed := gzip.compress(CONTENT))
    entry = datasets.DOWNLOADS[NAME][0] + ".gz", hashlib.sha256(packed).hexdigest()
    monkeypatch.setattr(datasets, "DOWNLOADS", {NAME: entry})
    assert locate(f"dataset:{NAME}").read_bytes() == CONTENT


def test_a_wrong_checksum_is_refused_and_leaves_nothing(served):
    served.write_bytes(b"something else")
    with pytest.raises(SeqmixError, match="does not match"):
        locate(f"dataset:{NAME}")
    assert not [path for path in (served.parent / "cache").rglob("*") if path.is_file()]


def test_a_failed_download_says_what_to_do(served):
    with pytest.raises(SeqmixError, match=r"(?s)404.*SEQMIX_DATA"):
        locate(f"dataset:{NAME}")
    with pytest.raises(SeqmixError, match=f"Did you mean '{NAME}'"):
        locate("dataset:toy/train.d")


def test_seqmix_data_is_used_in_place_of_a_download(served, monkeypatch):
    served.write_bytes(CONTENT)
    monkeypatch.setenv("SEQMIX_DATA", str(served.parent))
    assert locate("dataset:file") == served
    with pytest.raises(SeqmixError, match=f"has no {NAME}"):
        locate(f"dataset:{NAME}")


@pytest.mark.parametrize("name", ["paper", "paper_iwslt14", "methods", "optimizers"])
def test_the_arms_of_a_study_are_valid_and_all_differ(name):
    points = read_sweep(Path(__file__).parents[2] / f"experiments/{name}.yaml").points
    assert len({point.config.model_dump_json() for point in points}) == len(points) > 4


def test_every_file_of_the_multi30k_experiments_has_a_download():
    configs = (Path(__file__).parents[2] / "experiments").glob("*.yaml")
    splits = [
        x
        for data in (read_config(c).data for c in configs)
        for x in (data.train, data.valid, data.test)
    ]
    named = {location for files in splits for _, location in files if "multi30k" in location}
    assert named == {f"dataset:{name}" for name in datasets.DOWNLOADS}
