"""Sheets and sentences for a terminal, Markdown, LaTeX and CSV. A user's text stays text."""

import csv
import io
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from seqmix.reports.sheets import Sheet, columns
from seqmix.tables import aligned, printable

_IN_LATEX = str.maketrans(
    {x: f"\\{x}" for x in "&%$#_{}"}
    | {x: f"{{{x}}}" for x in "[]*"}  # after a row's end, they would be its arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
    }
)


class Format(NamedTuple):
    sheet: Callable[[Sheet], list[str]]
    notes: Callable[[list[str]], list[str]]


def _markdown_sheet(sheet: Sheet) -> list[str]:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |"

    rule = "|" + "---|" * sheet.left + "---:|" * (len(sheet.header) - sheet.left)
    return [line(sheet.header), rule, *map(line, sheet.rows)]


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _latex_sheet(sheet: Sheet) -> list[str]:
    def line(cells: list[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    sides = "l" * sheet.left + "r" * (len(sheet.header) - sheet.left)
    body = [r"\toprule", line(sheet.header), r"\midrule", *map(line, sheet.rows), r"\bottomrule"]
    return [rf"\begin{{tabular}}{{{sides}}}", *body, r"\end{tabular}"]


def _latex(text: str) -> str:
    """Two hyphens, or two quotes, would be set as one other mark."""
    return re.sub(r"([-',])(?=\1)", r"\1{}", printable(text).translate(_IN_LATEX))


FORMATS = {
    "text": Format(
        lambda sheet: aligned([sheet.header, *sheet.rows], sheet.left),
        lambda notes: [printable(note) for note in notes],
    ),
    "markdown": Format(_markdown_sheet, lambda notes: [f"- {_markdown(note)}" for note in notes]),
    "latex": Format(_latex_sheet, lambda notes: [f"% {printable(note)}" for note in notes]),
}


def as_csv(records: list[dict[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """A spreadsheet would run text that begins like a formula."""
        is_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
        return f"'{value}" if is_formula else value

    header = columns(records)
    rows: list[list[Any]] = [header, *([record.get(key) for key in header] for record in records)]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(inert, x) for x in rows)
    return text.getvalue()
