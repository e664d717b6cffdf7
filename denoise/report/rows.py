"""One method's outcome, and the table that several make."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from denoise.plot.style import with_unit
from denoise.report.pages.table import Heading, ScoreTable


@dataclass(frozen=True)
class Row:
    """What one method gave. A number that does not apply is None.

    Attributes
    ----------
    name, label : str
        The name that chose the method, and the one that is shown. For your own callable they are the same.
    output
        The denoised data, from which every score is computed. None if the method did not run.
    psnr, snr, ssim : float
        Against the reference; SSIM for images only.
    removed : float
        The root mean square of input minus output.
    structure : float
        From 0, if what was removed is like white noise, to 1.
    seconds : float
        The time of one run on the whole input, without compiling or tuning.
    setting : str
        What tuning chose.
    error : str
        Why the method did not run.
    """

    name: str
    label: str
    output: Any = field(default=None, repr=False, compare=False)
    psnr: float | None = None
    snr: float | None = None
    ssim: float | None = None
    removed: float | None = None
    structure: float | None = None
    seconds: float | None = None
    setting: str = ""
    error: str | None = None
    ours: bool = field(default=False, repr=False)

    def record(self) -> dict[str, Any]:
        """Return everything but the output, as plain values."""
        return {name: value for name, value in vars(self).items() if name not in ("output", "ours")}


def table_of(rows: Sequence[Row], unit: str) -> ScoreTable:
    """Return the table of `rows`, with the columns that any of them fills."""
    numbers = {
        "psnr": Heading("PSNR (dB)", ".2f", largest_first=True),
        "snr": Heading("SNR (dB)", ".2f", largest_first=True),
        "ssim": Heading("SSIM", ".4f", largest_first=True),
        "removed": Heading(with_unit("Removed", unit or "RMS"), "#.4g"),
        "structure": Heading("Structure", ".2f"),
        "seconds": Heading("Time (s)", "#.3g"),
    }
    filled = [name for name in numbers if any(getattr(row, name) is not None for row in rows)]
    table = ScoreTable("Scores", [Heading("Method"), *(numbers[name] for name in filled), Heading("Setting")])
    for row in rows:
        style = "ours" if row.ours else "muted" if row.seconds is None else ""
        table.add([row.label, *(getattr(row, name) for name in filled), row.error or row.setting], style)
    return table
