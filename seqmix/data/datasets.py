"""Public corpora that a config can name as `dataset:multi30k/tok/train.de`."""

import os
from pathlib import Path

import platformdirs

from seqmix.errors import SeqmixError, suggestion
from seqmix.prefixes import DATASET_PREFIX, DESCRIBED

# Multi30k is by Elliott, Frank, Sima'an and Specia (2016), and is for research use.
_MULTI30K = (
    "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1"
)

DOWNLOADS = {  # name: (address, SHA-256)
    "multi30k/tok/train.de": (
        f"{_MULTI30K}/tok/train.lc.norm.tok.de",
        "cb5a23529b65ec2061f1dc446192a9c37382b63cc75f81a0be59d34894b3a505",
    ),
    "multi30k/tok/train.en": (
        f"{_MULTI30K}/tok/train.lc.norm.tok.en",
        "08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119",
    ),
    "multi30k/tok/val.de": (
        f"{_MULTI30K}/tok/val.lc.norm.tok.de",
        "97232bd273eceb7207f689527386a97e4be2616b18ada47576bdaf96c8ae1f00",
    ),
    "multi30k/tok/val.en": (
        f"{_MULTI30K}/tok/val.lc.norm.tok.en",
        "46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec",
    ),
    "multi30k/tok/test2016.de": (
        f"{_MULTI30K}/tok/test_2016_flickr.lc.norm.tok.de",
        "c6a33d39d48f9f510de147651316cd9d918e09ad0219df734a2f16b6baccacc4",
    ),
    "multi30k/tok/test2016.en": (
        f"{_MULTI30K}/tok/test_2016_flickr.lc.norm.tok.en",
        "5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2",
    ),
    "multi30k/raw/train.de": (
        f"{_MULTI30K}/raw/train.de.gz",
        "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    ),
    "multi30k/raw/train.en": (
        f"{_MULTI30K}/raw/train.en.gz",
        "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    ),
    "multi30k/raw/val.de": (
        f"{_MULTI30K}/raw/val.de.gz",
        "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    ),
    "multi30k/raw/val.en": (
        f"{_MULTI30K}/raw/val.en.gz",
        "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    ),
    "multi30k/raw/test2016.de": (
        f"{_MULTI30K}/raw/test_2016_flickr.de.gz",
        "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    ),
    "multi30k/raw/test2016.en": (
        f"{_MULTI30K}/raw/test_2016_flickr.en.gz",
        "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    ),
}


def locate(location: str) -> Path:
    """The file at a path, or a dataset's file: under `SEQMIX_DATA` if set, else downloaded once."""
    if location.startswith(DESCRIBED):
        raise SeqmixError(f"'{location}' only describes a run's data. Give the data itself.")
    if not location.startswith(DATASET_PREFIX):
        return Path(location)
    name = location.removeprefix(DATASET_PREFIX)
    if folder := os.environ.get("SEQMIX_DATA"):
        path = Path(folder).expanduser() / name
        if not path.exists():
            raise SeqmixError(f"SEQMIX_DATA is set to {folder}, which has no {name}.")
        return path
    if name not in DOWNLOADS:
        raise SeqmixError(
            f"There is no download for '{name}'. Set SEQMIX_DATA to a folder that holds it. "
            + suggestion(name, DOWNLOADS)
        )
    return _download(name)


def _download(name: str) -> Path:
    import pooch  # slow to import, and most commands download nothing

    url, checksum = DOWNLOADS[name]
    path = platformdirs.user_cache_path("seqmix") / "data" / name
    suffix, unpack = (
        (".gz", pooch.Decompress(name=path.name)) if url.endswith(".gz") else ("", None)
    )
    try:
        return Path(
            pooch.retrieve(url, f"sha256:{checksum}", path.name + suffix, path.parent, unpack)
        )
    except (OSError, ValueError) as error:
        raise SeqmixError(
            f"Cannot download {url}: {error}\n"
            f"If you have the file, set SEQMIX_DATA to a folder that holds {name}."
        ) from None
