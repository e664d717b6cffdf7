"""Arguments that several commands share, as annotations for their `run` functions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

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
