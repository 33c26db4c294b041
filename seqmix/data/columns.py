"""Parallel text in one file: the columns of a TSV file, or the fields of JSON Lines."""

import json
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqmix.config.data import Column, TableConfig
from seqmix.data.lines import JSON_LINES, all_lines, storable
from seqmix.errors import SeqmixError, suggestion
from seqmix.opening import extension, open_bytes

Row = list[Any] | dict[str, Any]


def read_columns(path: Path, config: TableConfig) -> list[list[str]]:
    """For each row that is not blank: its source, and then its references."""
    header, table = None, []
    columns = [unicodedata.normalize("NFC", x) if isinstance(x, str) else x for x in config.columns]
    for place, row in _rows(path):
        if isinstance(row, dict):  # it names its own fields
            source, *targets = (_field(row, str(column), place) for column in columns)
        else:
            if header is None:
                header = [] if config.header is False else list(map(_as_name, row))
                indices = [_index(column, header, len(row), place) for column in columns]
            # The header stands again where files were joined.
            if header and all(_as_name(x) == name for x, name in zip(row, header, strict=True)):
                continue
            source, *targets = (row[index] for index in indices)
        texts = [source, *(x for cell in targets for x in (cell if type(cell) is list else [cell]))]
        table.append([_text(text, place) for text in texts])
    if not table:
        raise SeqmixError(f"No rows in {path}{' after its header' * bool(header)}.")
    if all(row[:1] == row[1:2] for row in table):
        raise SeqmixError(f"{path}: the sources are the targets. Columns are numbered from 1.")
    return table


def _rows(path: Path) -> Iterator[tuple[str, Row]]:
    """Each with its place, for a message."""
    with open_bytes(path) as file:
        lines = all_lines(file, str(path))
    is_json, width = extension(path.name) in JSON_LINES, None
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        row = _parse(line, place) if is_json else line.split("\t")
        # A tab inside a sentence would move the cells after it.
        if isinstance(row, list) and len(row) != (width := width or len(row)):
            raise SeqmixError(f"{place}: {len(row)} columns, where the first row has {width}.")
        yield place, row


def _parse(line: str, place: str) -> Row:
    try:
        row = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", error)
        raise SeqmixError(f"{place}: not JSON ({problem}). Write one row on each line.") from None
    if not isinstance(row, dict | list) or (type(row) is list and dict in map(type, row)):
        raise SeqmixError(f"{place}: expected one row, as a JSON object or a list of cells.")
    return row


def _as_name(cell: Any) -> str:
    return " ".join(str(cell).split())


def _index(column: Column, header: list[str], width: int, place: str) -> int:
    if width == 1:
        raise SeqmixError(f"{place}: there is only one column. A TSV file has tabs between them.")
    if isinstance(column, int):
        if column > width:
            raise SeqmixError(f"{place}: there are {width} columns, so none is number {column}.")
        return column - 1
    if (column := _as_name(column)) not in header:
        advice = suggestion(column, header) if header else "Without a header, give its number."
        raise SeqmixError(f"{place}: no column is named '{column}'. {advice}")
    if header.count(column) > 1:
        raise SeqmixError(f"{place}: several columns are named '{column}'. Give its number.")
    return header.index(column)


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
