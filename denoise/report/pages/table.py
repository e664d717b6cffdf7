"""A table that prints in a terminal and sorts on a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Heading:
    heading: str
    numeric: str = ""  # the format of its numbers; empty for text
    largest_first: bool = False  # whether more is better


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None


@dataclass(frozen=True)
class TableRow:
    cells: list[Cell]
    style: str


@dataclass(frozen=True)
class ScoreTable:
    title: str
    columns: list[Heading]
    lines: list[TableRow] = field(default_factory=list)

    def add(self, values: Sequence[Any], style: str = "") -> None:
        cells = [
            Cell("" if value is None else format(value, column.numeric).rstrip("."), value)
            if column.numeric
            else Cell(value, None)
            for value, column in zip(values, self.columns, strict=True)
        ]
        self.lines.append(TableRow(cells, style))

    def best(self, index: int) -> float | None:
        """Return the best number in a column where more is better."""
        values = [value for line in self.lines if (value := line.cells[index].value) is not None]
        return max(values) if values and self.columns[index].largest_first else None

    def __str__(self) -> str:
        texts = [[column.heading for column in self.columns]]
        texts += [[" ".join(cell.text.split()) for cell in line.cells] for line in self.lines]
        widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
        pads = [str.rjust if column.numeric else str.ljust for column in self.columns]
        return "\n".join(
            "  ".join(pad(text, width) for pad, text, width in zip(pads, line, widths, strict=True)).rstrip()
            for line in texts
        )
