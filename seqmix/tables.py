"""Tables as plain text."""

from collections.abc import Sequence

from rich.cells import cell_len


def aligned(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """The first `left` columns stand to the left, and the others to the right."""
    cells = [[f"{x:.2f}" if isinstance(x, float) else printable(x) for x in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        room = " " * (widths[column] - cell_len(cell))
        return cell + room if column < left else room + cell

    return ["  ".join(padded(*pair) for pair in enumerate(row)).rstrip() for row in cells]


def printable(value: object) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(x if x.isprintable() else repr(x)[1:-1] for x in str(value))
