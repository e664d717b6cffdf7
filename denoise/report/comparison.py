"""The result of `compare`, and the forms in which it can be seen and saved."""

import json
import os
from dataclasses import dataclass
from math import isinf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from denoise.io.safe import whole_or_nothing
from denoise.plot import style
from denoise.plot.pictures import Shown, checked_crop, side_by_side
from denoise.plot.traces import method_by_method
from denoise.report.pages.image_view import image_view
from denoise.report.pages.page import PAGE_SUFFIXES, Exhibit, Page, checked_path, render
from denoise.report.pages.table import ScoreTable
from denoise.report.pages.trace_view import trace_view
from denoise.report.rows import Row, table_of
from denoise.subjects.kinds import ImageSubject, Subject
from denoise.subjects.survey import TraceSurvey

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (*PAGE_SUFFIXES, ".png", ".pdf", ".svg", ".csv", ".json")

Crop = tuple[int, int, int, int] | None


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Several denoisers' results on one input. Printing it gives the table; ``result[name]`` gives one row.

    Attributes
    ----------
    rows : list of Row
        One for each method, in the order asked for.
    input : Row
        The noisy input, scored like a result. Its `output` is what the methods were given.
    reference
        The truth, or None.
    data_range : float or None
        The peak that PSNR and SSIM used.
    """

    subject: Subject
    input: Row
    rows: list[Row]
    reference: Any
    data_range: float | None
    added_noise: float | None
    left_out: list[str]
    title: str

    def __getitem__(self, name: str) -> Row:
        for row in self.rows:
            if name in (row.name, row.label):
                return row
        raise KeyError(f"No method is called {name!r}. Choose from {[row.name for row in self.rows]}.")

    def __repr__(self) -> str:
        return str(self._table())

    def _repr_html_(self) -> str:
        figures = [Exhibit(self.title, "", self._draw(style.unlisted_figure(), None))] if self._finished else []
        return render("notebook.html", table=self._table(), figures=figures)

    def to_dataframe(self) -> "pd.DataFrame":
        """Return the scores, one row for each method."""
        import pandas as pd

        numbers = ["psnr", "snr", "ssim", "removed", "structure", "seconds"]
        return pd.DataFrame([row.record() for row in self.rows]).astype(dict.fromkeys(numbers, float))

    def plot(self, *, crop: Crop = None) -> Figure:
        """Return a figure of each result and what it removed, on shared scales.

        Parameters
        ----------
        crop : (left, top, width, height), optional
            The pixels to show. The default is the 128x128 square with the most detail.
        """
        return self._draw(style.new_figure(), crop)

    def save(self, path: str | os.PathLike[str], *, crop: Crop = None, overwrite: bool = False) -> Path:
        """Write the page (.html), the figure (.png, .pdf, .svg) or the scores (.csv, .json), whole or not at all.

        Parameters
        ----------
        path : path-like
        crop : (left, top, width, height), optional
            For the figure, as in `plot`. A page keeps these pixels at full size, however large the picture.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        path = checked_path(path, SUFFIXES)
        suffix = path.suffix.lower()
        with whole_or_nothing(path, overwrite=overwrite) as draft:
            if suffix in PAGE_SUFFIXES:
                draft.write_text(self._page(crop).html(), encoding="utf-8", errors="replace")
            elif suffix == ".csv":
                self.to_dataframe().map(_never_a_formula).to_csv(draft, index=False, errors="replace")
            elif suffix == ".json":
                draft.write_text(json.dumps(self._summary(), indent=2), encoding="utf-8")
            else:
                self._draw(style.unlisted_figure(), crop).savefig(draft, dpi=200)
        return path

    @property
    def is_flattered(self) -> bool:
        """Whether a picture fills under a quarter of `data_range`, which makes every PSNR and SSIM look good."""
        if self.data_range is None or not isinstance(self.subject, ImageSubject):
            return False
        return 4 * float(np.nanmax(self.subject.values(self.reference))) < self.data_range

    @property
    def _finished(self) -> list[Row]:
        return [row for row in self.rows if row.error is None]

    @property
    def _featured(self) -> int:
        """The result to open on: the toolkit's default, or else the first."""
        names = [row.name for row in self._finished]
        return names.index("pca-balanced") if "pca-balanced" in names else 0

    def _table(self) -> ScoreTable:
        return table_of(self.rows if self.reference is None else [self.input, *self.rows], self.subject.unit)

    def _shown(self, row: Row) -> Shown:
        if row.psnr is None:
            caption = "" if row.removed is None else f"removed {row.removed:.3g} {self.subject.unit}".strip()
        else:
            caption = f"{row.psnr:.2f} dB" if isinstance(self.subject, ImageSubject) else f"SNR {row.snr:.2f} dB"
        return Shown(row.label, row.output, caption)

    def _pictures(self) -> tuple[Shown, list[Shown], Shown | None]:
        reference = None if self.reference is None else Shown("Reference", self.reference)
        return self._shown(self.input), [self._shown(row) for row in self._finished], reference

    def _survey(self, crop: Crop) -> TraceSurvey:
        assert not isinstance(self.subject, ImageSubject)
        checked_crop(self.subject, crop)
        return TraceSurvey(self.subject, [row.output for row in self._finished], self.reference)

    def _draw(self, figure: Figure, crop: Crop) -> Figure:
        if not self._finished:
            raise ValueError("No method gave a result to draw. Print the comparison to see why.")
        if isinstance(self.subject, ImageSubject):
            return side_by_side(figure, self.subject, *self._pictures(), crop)
        return method_by_method(figure, self._survey(crop), self._pictures()[1], self._featured)

    def _page(self, crop: Crop) -> Page:
        viewer = None
        if isinstance(self.subject, ImageSubject):
            viewer = image_view(self.subject, *self._pictures(), self._featured, crop)
        elif self._finished:
            viewer = trace_view(self._survey(crop), [row.label for row in self._finished], self._featured)
        if self.added_noise is not None:
            truth = f"White Gaussian noise of sigma {self.added_noise:g} was added; the original is the reference."
        else:
            truth = "There is no reference." if self.reference is None else "Scored against a reference."
        return Page(
            self.title, f"{self.subject.describe()}. {truth}", viewer, self._table(), self._chart(), [], self._notes()
        )

    def _chart(self) -> dict[str, Any] | None:
        score, title, label = "snr", "Quality against time", "SNR (dB)"
        if self.reference is None:
            score, title, label = (
                "removed",
                "Amount removed against time",
                style.with_unit("Removed, RMS", self.subject.unit),
            )
        elif isinstance(self.subject, ImageSubject):
            score, label = "psnr", "PSNR (dB)"
        points = [
            {"label": row.label, "seconds": max(row.seconds or 0, 1e-4), "score": value, "ours": row.ours}
            for row in self._finished
            if not isinf(value := getattr(row, score))
        ]
        return {"title": title, "label": label, "points": points} if points else None

    def _notes(self) -> dict[str, str]:
        if self.reference is None:
            goal = (
                "the least estimated error. With no reference the estimate is self-supervised (Monte Carlo SURE): the "
                "power removed, plus twice the noise let through. The noise sample for that is what the toolkit's own "
                "denoiser removed, so noise that it misses does not count against a rival"
            )
            scores = "None measures quality, which needs a reference. Judge by eye, and look at what was removed."
        else:
            goal = "the least error against the reference, an advantage that its users do not have"
            scores = f"Higher is better. They come from the whole of each result; the peak is {self.data_range:g}."
            if self.is_flattered:
                scores += " The picture fills little of that, which flatters PSNR and SSIM; data_range sets another."
        notes = {
            "Scores": scores,
            "Removed": "The root mean square of input minus result. More is not better: it may include real detail.",
            "Structure": (
                "How strongly the removed part resembles itself 1 to 3 samples away: 0 for white noise, up to 1 for "
                "edges and waves. Camera noise, hum and blinks have structure of their own, so compare only between "
                "methods that removed about as much."
            ),
            "Tuning": (
                f"Each rival's one setting was searched in the same way, on the same excerpt, for {goal}. The "
                "toolkit's adaptive denoisers ran blind with their defaults, and other functions as they were given."
            ),
            "Time": "One run on the whole input, without compiling or tuning, on as many cores as the method uses.",
        }
        if self.left_out:
            notes["Left out"] = f'{", ".join(self.left_out)} is slow. Name it among the methods, or ask for "all".'
        return notes

    def _summary(self) -> dict[str, Any]:
        def plain(row: Row) -> dict[str, Any]:
            # JSON has no infinity, which a perfect result scores.
            return {
                key: str(value) if isinstance(value, float) and isinf(value) else value
                for key, value in row.record().items()
            }

        about = {"title": self.title, "data": self.subject.describe(), "data_range": self.data_range}
        return about | {"input": plain(self.input), "rows": [plain(row) for row in self.rows], "notes": self._notes()}


def _never_a_formula(value: Any) -> Any:
    """Mark text that a spreadsheet would otherwise run."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
