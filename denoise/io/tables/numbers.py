"""Numbers as spreadsheets and instruments spell them."""

import math
import re
from collections.abc import Iterable

_MISSING = {"", "-", "--", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_PLAIN = re.compile(r"-?\d+\.?\d*")
_COMMA_DECIMAL = re.compile(r"[-+]?(\d*|\d{1,3}([.' \xa0\u202f]\d{3})+),\d+(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{group}' \xa0\u202f]\d{{3}})+([{mark}]\d*)?")
    for mark, group in (".,", ",.")
}


def parse(cell: str, decimal: str) -> float | None:
    """Return a cell's number, NaN for a missing value, or None for text."""
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if text.lower() in _MISSING:
        return math.nan
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^-+\d{decimal}]", "", text)
    if decimal == "," and "." in text:
        return None
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """Say whether a cell is a number under either decimal mark."""
    return bool(_PLAIN.fullmatch(cell)) or any(
        value is not None and not math.isnan(value) for value in (parse(cell, "."), parse(cell, ","))
    )


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """Return the decimal mark that these cells use. Raise ValueError if their commas could also group thousands."""
    numbers = [cell.strip().replace("\N{MINUS SIGN}", "-") for cell in cells if is_number(cell)]
    with_comma = [number for number in numbers if _COMMA_DECIMAL.fullmatch(number)]
    if not with_comma:
        return "."
    if any(parse(number, ".") is None for number in with_comma):
        return ","
    if any(parse(number, ",") is None for number in numbers):
        return "."
    if delimiter == ";":  # what spreadsheets write where the comma is the decimal mark
        return ","
    raise ValueError(
        f"has numbers like {with_comma[0]}, where the comma could be a decimal mark or group thousands. "
        "Say which with `decimal` , or `decimal` ."
    )
