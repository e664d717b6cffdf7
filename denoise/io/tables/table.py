"""Reading and rewriting a table a few hundred rows at a time, so that only its numbers are held in memory."""

import csv
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path
from typing import TextIO

import numpy as np

from denoise.io.safe import whole_or_nothing
from denoise.io.tables.layout import FIRST_LINES, Dialect, Row, find_layout, is_remark, split
from denoise.io.tables.numbers import is_missing, is_number, parse

_CHUNK_ROWS = 256  # few enough that their lists are gone before the garbage collector looks at them
_SUMMARY = re.compile(r"((grand|sub) ?)?totals?:?|(sum|mean|average|median|std):?", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """`values` is NaN where a cell is empty or text. `flaw` describes the first cell that is no finite number."""

    place: int
    name: str
    values: np.ndarray
    is_numeric: bool
    flaw: str | None = None
    has_fractions: bool = True


@dataclass(frozen=True)
class Table:
    path: Path
    layout: Dialect
    columns: list[Column]

    def texts(self, column: Column) -> list[str]:
        """Return a column's cells as written."""
        rows = (row for chunk in _chunks(self.path, self.layout) for row, line in chunk if line)
        return [row[column.place] if column.place < len(row) else "" for row in rows]

    def numbers(self, column: Column) -> np.ndarray:
        """Return a column's values, or say which cell is in the way."""
        if column.flaw or not column.is_numeric:
            raise ValueError(
                f"{self.path}, {column.flaw or f'column {column.name!r} holds no numbers'}. "
                "Correct the cell, or leave it empty."
            )
        return column.values


@dataclass
class _Collector:
    """Gathers one column's numbers, chunk by chunk."""

    place: int
    name: str
    parts: list[np.ndarray] = field(default_factory=list)
    n_texts: int = 0
    flaw: str | None = None
    has_fractions: bool = False

    def add(self, cells: tuple[str, ...], lines: list[int], decimal: str) -> None:
        joined = "".join(cells)
        self.has_fractions |= decimal in joined
        try:
            if decimal == "," and "." in joined:
                raise ValueError
            values = np.array(cells if decimal == "." else [cell.replace(",", ".") for cell in cells], float)
            flawed = np.isinf(values)
        except ValueError:
            parsed = np.array([parse(cell, decimal) for cell in cells], object)
            values, flawed = parsed.astype(float), np.equal(parsed, np.array(None))
            self.n_texts += int(flawed.sum())
            flawed |= np.isinf(values)
        if self.flaw is None and flawed.any():
            first = flawed.argmax()
            self.flaw = f"line {lines[first]}: {cells[first][:40]!r} in column {self.name!r} is not a finite number"
        self.parts.append(values)

    def finish(self, n_rows: int) -> Column:
        values = np.concatenate([np.full(n_rows - sum(map(len, self.parts)), np.nan), *self.parts])
        is_numeric = bool(np.count_nonzero(~np.isnan(values)) > self.n_texts)
        has_fractions = self.has_fractions or bool(np.any(values[np.isfinite(values)] % 1))
        return Column(self.place, self.name, values, is_numeric, self.flaw, has_fractions)


def read_layout(path: Path, decimal: str | None = None) -> Dialect:
    """Read only as far as needed to find the layout."""
    with _open(path, "r") as file:
        lines = list(islice(file, FIRST_LINES))
    try:
        return find_layout(lines, decimal)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path} {error}") from None


def read_table(path: Path, *, decimal: str | None = None) -> Table:
    """Read every column's numbers. Blank rows, comments, totals and repeated headers are not samples."""
    layout = read_layout(path, decimal)
    collectors: list[_Collector] = []
    n_rows = 0
    for chunk in _chunks(path, layout):
        lines = [line for _, line in chunk if line]
        columns = list(zip_longest(*(row for row, line in chunk if line), fillvalue=""))
        for place in range(len(collectors), len(columns)):
            name = layout.header[place] if place < len(layout.header) else ""
            collectors.append(_Collector(place, name or f"column {place + 1}"))
        columns += [("",) * len(lines)] * (len(collectors) - len(columns))
        for collector, cells in zip(collectors, columns, strict=True):
            if not any(layout.is_text[collector.place : collector.place + 1]):
                collector.add(cells, lines, layout.decimal)
        n_rows += len(lines)
    return Table(path, layout, [collector.finish(n_rows) for collector in collectors])


def write_table(table: Table, changed: Mapping[int, np.ndarray], path: Path, *, overwrite: bool = False) -> None:
    """Copy a table to `path` with new values for the columns at some places. Other cells stay as written."""
    layout = table.layout
    delimiter = _delimiter_for(path, table)
    with _open(table.path, "r") as file:
        first = file.readline()
    ending = first[len(first.rstrip("\r\n")) :] or "\n"
    spellers = {place: _Speller(table.columns[place], values, layout.decimal) for place, values in changed.items()}
    with whole_or_nothing(path, overwrite=overwrite) as draft, _open(draft, "w") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=ending)
        if delimiter == layout.delimiter:
            file.writelines(layout.preamble)
        else:
            writer.writerows(split((line.removeprefix("\ufeff") for line in layout.preamble), layout.delimiter))
        if first.startswith("\ufeff") and not layout.preamble:
            file.write("\ufeff")
        done = 0
        for chunk in _chunks(table.path, layout):
            samples = [row for row, line in chunk if line]
            for place, speller in spellers.items():
                for index, text in speller.spell(done, done + len(samples)):
                    samples[index][place] = text
            writer.writerows(row for row, _ in chunk)
            done += len(samples)


class _Speller:
    """Writes a column's new values in its own style, with enough digits to show what changed."""

    def __init__(self, column: Column, values: np.ndarray, decimal: str) -> None:
        self.old, self.decimal = column.values, decimal
        self.new = values if column.has_fractions else np.rint(values) + 0.0
        change = np.nanmean(np.abs(values - self.old))
        digits = 4 + math.ceil(math.log10(np.nanmax(np.abs(values)) / change + 1)) if change else 17
        self.pattern = f"%.{min(max(digits, 6), 17)}g" if column.has_fractions else "%.0f"

    def spell(self, start: int, stop: int) -> Iterator[tuple[int, str]]:
        indices = np.flatnonzero(np.abs(self.new[start:stop] - self.old[start:stop]) > 0)
        texts = [(self.pattern % value).replace(".", self.decimal) for value in self.new[start + indices].tolist()]
        return zip(indices.tolist(), texts, strict=True)


def _delimiter_for(path: Path, table: Table) -> str:
    suffix, layout = path.suffix.lower(), table.layout
    if suffix in (table.path.suffix.lower(), ".txt"):
        return layout.delimiter
    return "\t" if suffix == ".tsv" else ";" if layout.decimal == "," else ","


def _chunks(path: Path, layout: Dialect) -> Iterator[list[tuple[Row, int]]]:
    """Yield the rows below the preamble, each with its line number, or with 0 if it is not a sample."""
    with _open(path, "r") as file:
        if file.read(1) != "\ufeff":
            file.seek(0)
        skipped = len(layout.preamble)
        reader = csv.reader(
            islice(file, skipped, None),
            delimiter=layout.delimiter,
            skipinitialspace=layout.delimiter == " ",
            strict=True,
        )
        rows = ((row, _is_sample(row, layout) and skipped + reader.line_num) for row in reader)
        try:
            while chunk := list(islice(rows, _CHUNK_ROWS)):
                yield chunk
        except csv.Error as error:
            raise ValueError(f"{path}, line {skipped + reader.line_num}: {error}. Check its quotes.") from None


def _is_sample(row: Row, layout: Dialect) -> bool:
    if row and row[0][-1:].isdigit() and row[0][0].isdigit() and row != layout.header:  # most rows, and quick to tell
        return True
    if is_remark(row) or [cell.strip() for cell in row] == layout.header or _SUMMARY.fullmatch(row[0].strip()):
        return False
    is_note = len(layout.is_text) > 1 and not "".join(row[1:]).strip()
    return not is_note or is_number(row[0]) or is_missing(row[0])


def _open(path: Path, mode: str) -> TextIO:
    # Bytes that are not UTF-8, such as a Windows-1252 µ in a header, pass through unchanged.
    return path.open(mode, encoding="utf-8", errors="surrogateescape", newline="")  # type: ignore[return-value]
