"""Parallel text in one file: the columns of a TSV file, or the fields of JSON Lines."""

import json
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from seqmix.config.data import Column, TableConfig
from seqmix.data.lines import read_lines, storable
from seqmix.errors import SeqmixError, suggestion
from seqmix.opening import extension

Row = list[Any] | dict[str, Any]

_JSON = (".jsonl", ".ndjson", ".json")


def is_table(name: str) -> bool:
    return extension(name) in (".tsv", ".csv", *_JSON)


def read_columns(path: Path, config: TableConfig) -> list[list[str]]:
    """For each row that is not blank: its source, and then its references."""
    rows, names = _rows(path), []
    for first in islice(rows, config.header is not False):
        if isinstance(first[1], dict):  # an object names its own fields, and is no header
            rows = chain([first], rows)
        else:
            names = [str(cell).strip() for cell in first[1]]

    wanted = [unicodedata.normalize("NFC", x) if isinstance(x, str) else x for x in config.columns]
    table = []
    for number, row in rows:
        place = f"{path}, line {number}"
        source, *targets = (_cell(row, column, names, place) for column in wanted)
        texts = [source, *(x for cell in targets for x in (cell if type(cell) is list else [cell]))]
        table.append([_text(text, place) for text in texts])
    if not table:
        raise SeqmixError(f"No rows in {path}.")
    return table


def _rows(path: Path) -> Iterator[tuple[int, Row]]:
    is_json, width = extension(path.name) in _JSON, None
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        row = _parse(line, f"{path}, line {number}") if is_json else line.split("\t")
        # A tab inside a sentence would move the cells after it.
        if isinstance(row, list) and len(row) != (width := width or len(row)):
            raise SeqmixError(
                f"{path}, line {number}: {len(row)} columns, where the first row has {width}."
            )
        yield number, row


def _parse(line: str, place: str) -> Row:
    try:
        row = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", error)
        raise SeqmixError(f"{place}: not JSON ({problem}). Write one row on each line.") from None
    if not isinstance(row, dict | list):
        raise SeqmixError(f"{place}: expected a JSON object or list.")
    return row


def _cell(row: Row, column: Column, names: list[str], place: str) -> Any:
    if isinstance(row, dict):
        return _field(row, str(column), place)
    if len(row) == 1:
        raise SeqmixError(f"{place}: there is only one column. A TSV file has tabs between them.")
    if isinstance(column, int):
        if column > len(row):
            raise SeqmixError(f"{place}: there are {len(row)} columns, so none is number {column}.")
        return row[column - 1]
    if column not in names:
        advice = suggestion(column, names) if names else "Without a header, give its number."
        raise SeqmixError(f"{place}: no column is named '{column}'. {advice}")
    if names.count(column) > 1:
        raise SeqmixError(f"{place}: several columns are named '{column}'. Give its number.")
    return row[names.index(column)]


def _field(row: dict[str, Any], name: str, place: str) -> Any:
    """`a.b` is the field of that name, or else field `b` inside field `a`."""
    if name in row:
        return row[name]
    outer, _, inner = name.partition(".")
    if isinstance(row.get(outer), dict):
        return _field(row[outer], inner, place)
    raise SeqmixError(f"{place}: there is no field '{name}'. {suggestion(name, row)}")


def _text(cell: Any, place: str) -> str:
    if not isinstance(cell, str | None):
        raise SeqmixError(f"{place}: expected text, not {json.dumps(cell)[:60]}.")
    return storable(unicodedata.normalize("NFC", cell or ""), place)
