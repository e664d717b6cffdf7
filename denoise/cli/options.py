"""Arguments that several commands share, as annotations for their `run` functions."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Inputs = Annotated[list[Path], Parameter(name="IN", help="Files, or folders to search.")]
Output = Annotated[
    Path, Parameter(name=["--output", "-o"], help="The file to write or, for several inputs, the folder to fill.")
]
Overwrite = Annotated[bool, Parameter(help="Replace outputs that exist.", show_default=False)]
Scheduler = Annotated[
    str | None, Parameter(help="Address of a Dask scheduler whose workers see the same files, as tcp://HOST:PORT.")
]
