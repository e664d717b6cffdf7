"""Arguments that several commands share, as annotations for their `run` functions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, Token


def _count_or_share(_type: object, tokens: Sequence[Token]) -> int | float:
    """Left to itself, cyclopts would round a share such as 0.95 to the count 1."""
    text = tokens[0].value
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


Components = Annotated[int | float | None, Parameter(converter=_count_or_share)]
Inputs = Annotated[list[Path], Parameter(name="IN", help="Files, or folders to search.")]
Output = Annotated[
    Path, Parameter(name=["--output", "-o"], help="The file to write or, for several inputs, the folder to fill.")
]
Overwrite = Annotated[bool, Parameter(help="Replace outputs that exist.", show_default=False)]
Scheduler = Annotated[
    str | None, Parameter(help="Address of a Dask scheduler whose workers see the same files, as tcp://HOST:PORT.")
]
Input = Annotated[Path, Parameter(name="IN", help="An image, a table, an array or a recording.")]
Reference = Annotated[Path | None, Parameter(help="The clean version of the input, for PSNR and the like.")]
Columns = Annotated[
    list[str] | None,
    Parameter(consume_multiple=True, help="A table's columns, by name or by number from 1. By default, all signals."),
]
Sfreq = Annotated[float | None, Parameter(help="The sampling rate in Hz, where the file does not give it.")]
ArrayKind = Annotated[
    Literal["auto", "image", "signal"], Parameter(help="What an NPY file holds. By default its shape decides.")
]
