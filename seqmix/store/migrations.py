"""Bringing the `run.json` of an earlier format up to date, in memory."""

from typing import Any

FORMAT = 3


def _from_1(manifest: dict[str, Any]) -> None:
    """Format 1 had no keys for what it always did."""
    manifest["config"]["evaluation"]["words"] = "spaces"
    manifest["config"]["data"]["tokenizer"]["write_unknown"] = True


def _from_2(manifest: dict[str, Any]) -> None:
    """Format 2 scored greedy outputs only."""
    manifest["config"]["evaluation"]["beam"] = None


_STEPS = {1: _from_1, 2: _from_2}


def migrate(manifest: dict[str, Any]) -> dict[str, Any]:
    for version in range(manifest["format"], FORMAT):
        _STEPS[version](manifest)
    return manifest | {"format": FORMAT}
