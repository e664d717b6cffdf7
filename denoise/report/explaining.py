"""A page that opens up what textbook PCA finds in the data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from denoise import plot
from denoise.extract import PatchExtractor, WindowExtractor
from denoise.plot.pictures import Shown
from denoise.plot.style import LITERAL, unlisted_figure
from denoise.plot.sweep import Sweep, draw_curve
from denoise.report.pages.image_view import image_view
from denoise.report.pages.page import Exhibit, Page
from denoise.report.pages.trace_view import trace_view
from denoise.subjects.kinds import ImageSubject, Kind, RecordingSubject, subject_of
from denoise.subjects.survey import TraceSurvey

_MOST_COMPONENTS = 24
_MOST_TRACES = 6


def explain(
    noisy: Any,
    *,
    reference: Any = None,
    n_components: int | float | str | None = None,
    patch_size: int | None = None,
    window: int | None = None,
    kind: Kind = "auto",
    sfreq: float | None = None,
    title: str = "What PCA finds",
) -> Page:
    """Fit one basis to the data, and show its variances, its components, the scores and the result as k grows.

    Parameters
    ----------
    noisy : image, signal or MNE object
        Large data is cut to its middle, as in `plot.rank_sweep`.
    reference : like `noisy`, optional
        The truth, for the PSNR at each k.
    n_components : int, float or "auto", optional
        The k to mark, as for `PCAProjector`. By default, the components that hold more signal than noise.
    patch_size, window : int, optional
        A row's size, as in `plot.rank_sweep`.
    kind, sfreq
        As for `compare`.
    title : str

    Examples
    --------
    >>> page = explain(np.sin(np.arange(600) / 9) + np.random.default_rng(0).normal(scale=0.3, size=600))
    >>> [exhibit.title for exhibit in page.figures]
    ['Variance of each component', 'The components', 'As k grows', 'Scores']
    """
    subject = subject_of(noisy, kind, sfreq)
    sweep = Sweep(subject, reference, patch_size=patch_size, window=window, n_components=n_components)
    size = len(sweep.projector.spectrum_)
    leading = sweep.keeping(min(_MOST_COMPONENTS, size))
    row, looks, look = _rows(sweep)
    curve = "Too few components lose detail; too many bring the noise back."
    if reference is None:
        curve = "How much is removed. Far above the noise level, signal goes too. Give a reference to see the PSNR."
    exhibits = [
        _exhibit(
            "Variance of each component",
            "White noise adds the same to each, which is the floor. Correlated noise lies above it, with the signal.",
            partial(plot.scree, sweep.projector),
        ),
        _exhibit("The components", looks, partial(plot.components, leading, **look)),
        _exhibit("As k grows", curve, partial(draw_curve, sweep)),
    ]
    if size > 1:
        scatter = partial(plot.scores, leading, _some_rows(sweep))
        exhibits.append(_exhibit("Scores", f"Each dot is {row}, placed by its first two scores.", scatter))
    if unit := sweep.subject.unit:
        exhibits[0].figure.axes[0].set_ylabel(f"Variance ({unit}²)", **LITERAL)
    if isinstance(subject, ImageSubject):
        exhibits += _noise_exhibits(subject)
    part = (
        ""
        if sweep.subject.describe() == subject.describe()
        else f" Shown: {sweep.subject.describe()}, from its middle."
    )
    notes = {
        "The method": (
            f"Each row is {row}. PCA finds the directions in which the rows vary most. Each row is rebuilt from its "
            "first k scores, and rows that overlap are averaged."
        ),
        "The default does more": (
            "This page shows the textbook method, which n_components selects. By default, similar rows share a basis "
            "of their own and each component is shrunk by its share of signal. For EEG the largest components are "
            "often the artifacts, so the default removes only those that it recognises."
        ),
    }
    return Page(
        title, f"{subject.describe()}.{part}", _viewer(sweep), figures=exhibits, notes=notes, figures_first=True
    )


def _exhibit(title: str, caption: str, draw: Callable[..., Figure]) -> Exhibit:
    return Exhibit(title, caption, draw(ax=unlisted_figure().add_subplot()))


def _rows(sweep: Sweep) -> tuple[str, str, dict[str, Any]]:
    """Return what one row is, how to read a component, and the options that draw it so."""
    subject, shape = sweep.subject, sweep.shape
    if isinstance(subject, ImageSubject):
        looks = "Every patch is a weighted sum of these. Grey is zero; each has its own scale."
        return f"a patch of {shape[0]}x{shape[1]} pixels", looks, {"kind": "patches", "shape": shape}
    if shape[1] > 1:
        looks = "Every window is a weighted sum of these waveforms."
        return f"a window of {shape[1]} samples", looks, {"kind": "waveforms", "shape": shape}
    look: dict[str, Any] = {"feature_names": subject.names}
    if isinstance(subject, RecordingSubject):
        import mne

        look["info"] = mne.pick_info(subject.data.info, subject.picks)
    return "one moment across the channels", "The weight of each channel: red is positive and blue negative.", look


def _some_rows(sweep: Sweep) -> np.ndarray:
    """Return a few thousand rows, evenly spread."""
    if isinstance(sweep.subject, ImageSubject):
        return PatchExtractor(sweep.shape[0], stride=1 + int(np.sqrt(sweep.noisy[..., 0].size / 5000))).extract(
            sweep.noisy
        )
    return WindowExtractor(sweep.shape[1], stride=1 + sweep.noisy.shape[1] // 5000).extract(sweep.noisy)


def _noise_exhibits(subject: ImageSubject) -> list[Exhibit]:
    from denoise.image import estimate_noise

    model = estimate_noise(subject.data)
    return [
        _exhibit(
            "Noise by brightness",
            f"Measured from the whole picture: {model}",
            partial(plot.noise_by_brightness, model),
        ),
        _exhibit(
            "Noise by frequency",
            "White noise is flat. A camera's demosaicing and JPEG move it to low frequencies, above the floor.",
            partial(plot.noise_by_frequency, model),
        ),
    ]


def _viewer(sweep: Sweep) -> dict[str, Any]:
    subject, kept = sweep.subject, sweep.projector.n_components_
    ranks = sweep.ranks
    if not isinstance(subject, ImageSubject) and len(ranks) > _MOST_TRACES:
        ranks = sorted({*ranks[:-1:2], kept})
    results = [Shown(f"k = {rank}", subject.rebuild(sweep.output(rank)), sweep.caption(rank)) for rank in ranks]
    reference = None if sweep.truth is None else Shown("Reference", sweep.reference)
    if isinstance(subject, ImageSubject):
        return image_view(subject, Shown("Noisy input", subject.data), results, reference, ranks.index(kept))
    survey = TraceSurvey(subject, [result.data for result in results], sweep.reference)
    return trace_view(survey, [result.label for result in results], ranks.index(kept))
