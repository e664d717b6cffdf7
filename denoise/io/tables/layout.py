"""Finding a table's separator, decimal mark, header and first row of data from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from denoise.io.tables.numbers import decimal_mark, is_missing, is_number

FIRST_LINES = 400
_DELIMITERS = "\t;|, "
_COMMENTS = ("#", "%")
_CELL_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    """`preamble` is every line above the data, as written: title, comments, header and units."""

    delimiter: str
    decimal: str
    preamble: list[str]
    header: Row
    is_text: list[bool]
    is_stamp: list[bool]


def split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Return a `csv.reader` of these lines."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter == " ")


def is_remark(row: Row) -> bool:
    """Say whether a row is blank or a comment."""
    return not "".join(row).strip() or (row[0].startswith(_COMMENTS) and not _CELL_ERROR.fullmatch(row[0]))


def find_layout(lines: list[str], decimal: str | None) -> Dialect:
    """Raise ValueError, with a text that follows the file's name, if the layout is unclear."""
    if any("\0" in line for line in lines):
        raise ValueError("is not UTF-8 text. Save it as CSV UTF-8.")
    bare = [line.removeprefix("\ufeff") for line in lines]
    delimiter = _delimiter(bare)
    rows = _rows(bare, delimiter)
    body = _body(rows)
    if not any(map(is_number, (cell for row in body for cell in row))):
        raise ValueError("has no column of numbers.")
    kinds = [_usual_kind(row[place] for row in body if place < len(row)) for place in range(max(map(len, body)))]
    start = _first_data_line(rows, kinds)
    above = [row for line, row in rows if line < start]
    data = [(line, row) for line, row in rows if line >= start]
    if not above and len(data) > 2 and _counts_up(data[0][1]) and not any(_counts_up(row) for _, row in data[1:]):
        above, data = [data[0][1]], data[1:]  # pandas numbers the columns that have no names
    if not above:
        comments = (line.lstrip("#% ") for line in bare[:start] if line.startswith(_COMMENTS))
        above = [row for row in split(comments, delimiter) if len(row) == len(kinds)][-1:]  # as numpy.savetxt writes

    header = _header(above)
    width = Counter(_width(row) for row in body).most_common(1)[0][0]
    if 1 < len(header) < width:
        raise ValueError(
            f"has {len(header)} names in its header but {width} cells in a row. Name every column, and put numbers "
            "that hold the separator in quotes."
        )
    decimal = decimal or decimal_mark((cell for _, row in data for cell in row), delimiter)
    is_stamp = [kind == "stamp" for kind in kinds]
    is_text = [kind in ("word", "stamp") for kind in kinds]
    return Dialect(delimiter, decimal, lines[: data[0][0]], header if len(header) >= width else [], is_text, is_stamp)


def _rows(lines: list[str], delimiter: str) -> list[tuple[int, Row]]:
    """Return the rows that have content, each with the index of its first line."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter == " ")
    rows, line = [], 0
    for row in reader:
        if not is_remark(row):
            rows.append((line, row))
        line = reader.line_num
    return rows


def _body(rows: list[tuple[int, Row]]) -> list[Row]:
    """Return the rows that are surely data: those of the second half that hold a number."""
    return [row for _, row in rows[len(rows) // 2 :] if any(map(is_number, row))]


def _delimiter(lines: list[str]) -> str:
    for delimiter in _DELIMITERS:
        rows = _rows(lines, delimiter)
        if 2 * sum(len(row) > 1 for row in _body(rows)) > len(rows) - len(rows) // 2:
            return ";" if delimiter == "," and _is_one_decimal_column(rows) else delimiter
    return ","


def _is_one_decimal_column(rows: list[tuple[int, Row]]) -> bool:
    """Tell lines like 12,5 from two columns of whole numbers."""
    body = _body(rows)
    if not all(re.fullmatch(r"[-+]?\d+(,\d+(e[-+]?\d+)?)?", ",".join(row), re.IGNORECASE) for row in body):
        return False
    if titles := [row for _, row in rows[: len(rows) // 2] if not any(map(is_number, row))]:
        return len(titles[-1]) == 1
    if any(row[0] == "-0" or len(row) == 1 or re.match(r"0\d", row[1]) for row in body):
        return True
    if all(int(early[0]) < int(late[0]) for early, late in pairwise(body)):
        return False
    raise ValueError(f"has lines like {','.join(body[0])}, which could be one number or two. Add a header row.")


def _first_data_line(rows: list[tuple[int, Row]], kinds: list[str | None]) -> int:
    body = _body(rows)
    narrowest = min(map(len, body))
    full = [(line, row) for line, row in rows if len(row) >= narrowest]
    first = next(place for place, (_, row) in enumerate(full) if row in body or _fits(row, kinds))
    # A row with a faulty cell that follows the header is data, to be reported, and not more header.
    names = [place for place, (_, row) in enumerate(full[:first]) if not any(map(is_number, row))]
    return full[names[-1] + 1 if names and 1 < _width(full[names[-1]][1]) >= narrowest else first][0]


def _kind(cell: str) -> str | None:
    if is_missing(cell):
        return None
    return "number" if is_number(cell) else "stamp" if len(re.findall(r"\d", cell)) > 3 else "word"


def _usual_kind(cells: Iterable[str]) -> str | None:
    kinds = Counter(filter(None, map(_kind, cells)))
    return max(kinds, key=kinds.__getitem__, default=None)


def _fits(row: Row, kinds: list[str | None]) -> bool:
    pairs = zip(row, kinds, strict=False)
    is_sample = any(_kind(cell) in ("number", "stamp") or cell.strip().lower() in ("nan", "n/a") for cell in row)
    return is_sample and all(_kind(cell) in (kind, None) for cell, kind in pairs if kind in ("number", "stamp"))


def _width(row: Row) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell.strip()), default=0)


def _counts_up(row: Row) -> bool:
    cells = row if row[0] else row[1:]
    return cells == [str(number) for number in range(len(cells))]


def _header(above: list[Row]) -> Row:
    """Pick the row of names: the fullest, and of those the last, unless that one holds units."""
    filled = [sum(bool(cell.strip()) and not is_number(cell) for cell in row) for row in above]
    fullest = [row for row, count in zip(above, filled, strict=True) if count == max(filled)]
    units = r"[\[(].*[\])]|[munµk]?([sVAg]|Hz|Pa|m)|sec(ond)?s?|volts?|a\.?u\.?|%|-|°?C|"
    named = [row for row in fullest if not all(re.fullmatch(units, cell.strip()) for cell in row)]
    return [cell.strip() for cell in (named or fullest or [[]])[-1]]
