"""Talking to the person at the terminal."""

import sys
from collections.abc import Sequence
from itertools import starmap
from shutil import get_terminal_size

from rich.cells import cell_len, set_cell_size

from streamart.errors import StreamartError
from streamart.output.printable import printable


def complain(message: str) -> None:
    print(printable(message), file=sys.stderr)


def confirm(consequences: str, agreed: bool) -> None:
    """Say what is about to happen, and raise unless the user agrees."""
    complain(consequences)
    if agreed:
        return
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise StreamartError("Nothing was changed. Answer y, or pass --yes, to go ahead.")


def table_lines(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: int) -> list[str]:
    """Aligned text, with the first `numeric` columns to the right. Quick enough for 100,000 rows."""
    cells = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def aligned(column: int, cell: str) -> str:
        if column < numeric:
            return cell.rjust(widths[column])
        return cell if column == len(widths) - 1 else set_cell_size(cell, widths[column])

    return ["  ".join(starmap(aligned, enumerate(row))).rstrip() for row in cells]


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: int) -> None:
    """On a terminal, a row that would wrap is cut. In a pipe it stays whole."""
    lines = table_lines(header, rows, numeric)
    if sys.stdout.isatty():
        room = get_terminal_size().columns
        lines = [line if cell_len(line) <= room else set_cell_size(line, room - 1) + "…" for line in lines]
        lines[0] = f"\x1b[1m{lines[0]}\x1b[0m"
    print("\n".join(lines))


def counted(count: int, noun: str) -> str:
    plural = (
        noun.removesuffix("y") + "ies" if noun.endswith("y") else noun + ("es" if noun.endswith("s") else "s")
    )
    return f"{count:,} {noun if count == 1 else plural}"
