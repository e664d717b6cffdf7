"""Running denoisers side by side."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from denoise.arrays import check_amount, to_dtype
from denoise.blocks import run_tasks
from denoise.progress import Progress, Report, reporting, share_of
from denoise.report import scores
from denoise.report.comparison import Comparison
from denoise.report.rivals.choosing import Choices, built_in_methods, chosen_methods
from denoise.report.rivals.methods import Method
from denoise.report.rivals.tuning import Tuner, excerpt_of
from denoise.report.rows import Row
from denoise.subjects.kinds import Kind, RecordingSubject, Subject, checked_reference, loaded_copy, subject_of
from denoise.subjects.values import difference, peak_of, rms

_LEAST_INTEGER_NOISE = 0.3  # rounding alone is noise of this size


def compare(
    noisy: Any,
    methods: Choices = None,
    *,
    reference: Any = None,
    add_noise: float | None = None,
    kind: Kind = "auto",
    sfreq: float | None = None,
    data_range: float | None = None,
    rng: int | np.random.Generator = 0,
    title: str = "Denoisers compared",
    progress: Progress = False,
) -> Comparison:
    """Run several denoisers on the same data, score them, and keep the results for a table, a figure or a page.

    Each built-in rival has its strength tuned: against `reference` if there is one, and otherwise from the data alone.
    The toolkit's own adaptive denoisers run untuned and blind. A method that fails or is not installed gets a row that
    says so, and the rest go on.

    Parameters
    ----------
    noisy : array, Series, DataFrame, Raw, Epochs or Evoked
        An image or a stack; a signal as (time,), (channels, time) or one channel to a column; or a recording.
    methods : names, {label: callable}, or a list of both, optional
        A callable takes a copy of `noisy`, a picture as a NumPy array, and returns the same shape. It is called once
        on an excerpt first, so that compiling is not timed. The default is every built-in method that is quick, which
        "default" also names in a list; "all" adds BM3D.
    reference : like `noisy`, optional
        The truth, for PSNR, SNR and SSIM.
    add_noise : float, optional
        Take `noisy` as the truth, and add white Gaussian noise of this standard deviation, in the data's units.
    kind : {"auto", "image", "signal"}
        "auto" reads a 2-D array as a signal if it has 8 rows or fewer, or is over 16 times as long as it is high.
    sfreq : float, optional
        A signal's sampling rate in Hz, for the axes.
    data_range : float, optional
        The peak for PSNR and SSIM. The default is the full scale of 8- and 16-bit integers and of floats within
        -1 to 1, and otherwise the reference's range.
    rng : int or Generator
        The source of the added noise.
    title : str
        The heading of the page.
    progress : bool or callable

    Examples
    --------
    >>> clean = np.sin(np.arange(2000) / 30)
    >>> result = compare(clean, ["low-pass", {"zeros": np.zeros_like}], add_noise=0.2)
    >>> [(row.name, row.snr > result.input.snr) for row in result.rows]
    [('low-pass', True), ('zeros', False)]
    """
    subject = subject_of(noisy, kind, sfreq)
    chosen = chosen_methods(methods, built_in_methods(subject))
    with _quiet(subject), reporting(progress) as report:
        if add_noise is not None:
            if reference is not None:
                raise ValueError("reference and add_noise each supply the truth. Pass only one.")
            reference, subject = subject.data, subject.like(_with_noise(subject, add_noise, rng))
        contest = _Contest(subject, reference, data_range)
        rows = contest.run(chosen, report)
    if methods is None:
        skipped = [method.label for method in built_in_methods(subject).values() if method.slow and not method.missing]
    else:
        skipped = []
    return Comparison(subject, contest.baseline(), rows, reference, contest.peak, add_noise, skipped, title)


class _Contest:
    """One input and its truth, if any, on which every method is tuned, timed and scored alike."""

    def __init__(self, subject: Subject, reference: Any, data_range: float | None) -> None:
        self.subject, self.reference = subject, reference
        self.noisy = subject.values(subject.data)
        if np.isnan(self.noisy).all():
            raise ValueError("Every sample of noisy is NaN. Pass data with something to denoise.")
        self.truth = None if reference is None else checked_reference(subject, reference)
        if self.truth is None and data_range is not None:
            raise ValueError(f"data_range={data_range!r} does not apply without a reference. Leave it out.")
        if data_range is not None and check_amount(data_range, "data_range") == 0:
            raise ValueError("data_range=0 is not valid. Pass the distance from black to white, such as 1 or 255.")
        self.peak = None if self.truth is None else data_range or peak_of(self.truth)

    def baseline(self) -> Row:
        return Row("input", "Noisy input", self.subject.data, **self._quality(self.noisy))

    def run(self, methods: dict[str, Method], report: Report) -> list[Row]:
        rows = {name: Row(name, method.label, error=why) for name, method in methods.items() if (why := method.missing)}
        fixed = [name for name in methods if name not in rows and not methods[name].knob]
        tuned = [name for name in methods if name not in rows and name not in fixed]
        for name in fixed:
            rows[name] = self._row(name, methods[name], self._warm_up(methods[name]))
            report(len(rows) / len(methods) / 2)
        if tuned:
            tuner = self._tuner({methods[name].run: row.output for name, row in rows.items()})
            # Tuning is not timed, so it may share the cores. MNE's logging and warnings are not thread-safe.
            workers = 1 if isinstance(self.subject, RecordingSubject) else None
            searches = run_tasks(
                lambda name: _tuned(tuner, methods[name]), tuned, workers=workers, progress=share_of(report, 2, 4)
            )
            for name, setting in zip(tuned, list(searches), strict=True):
                rows[name] = self._row(name, methods[name], setting)
                report(0.75 + len(rows) / len(methods) / 4)
        return [rows[name] for name in methods]

    def _tuner(self, outputs: dict[Callable[..., Any], Any]) -> Tuner | Exception:
        if self.reference is not None:
            return Tuner(self.subject, self.reference, is_truth=True)
        built_in = built_in_methods(self.subject)
        run = built_in["pca-balanced" if self.subject.kind == "image" else "pca"].run
        try:
            guide = run(self.subject.data) if outputs.get(run) is None else outputs[run]
        except ValueError as error:
            return ValueError(f"it cannot be tuned without a reference here. {error}")
        return Tuner(self.subject, guide, is_truth=False)

    def _warm_up(self, method: Method) -> tuple[()]:
        with suppress(Exception):  # it may need the full size; a real fault shows in the run that counts
            method.run(method.prepare(loaded_copy(excerpt_of(self.subject, self.subject.data))))
        return ()

    def _row(self, name: str, method: Method, setting: tuple[float, ...] | Exception) -> Row:
        row = Row(name, method.label, ours=method.ours)
        try:
            if isinstance(setting, Exception):
                raise setting
            data = loaded_copy(self.subject.data)
            start = time.perf_counter()
            output = method.run(method.prepare(data), *setting)
            seconds = time.perf_counter() - start
            output, note = self._in_input_units(output)
            values = self.subject.values(output, "the result")
            if lost := np.count_nonzero(np.isnan(values) & ~np.isnan(self.noisy)):
                raise ValueError(f"the result holds {lost} NaN where the input has numbers")
        except Exception as error:  # whatever one method does, the others still count
            return replace(row, error=f"failed: {type(error).__name__}: {' '.join(str(error).split())}")
        measures: dict[str, Any] = self._quality(values) | scores.against_input(self.subject, self.noisy, values)
        knob = f"{method.knob.name} = {setting[0]:.4g}" if method.knob else note or ("defaults" if method.ours else "")
        return replace(row, output=output, seconds=seconds, setting=knob, **measures)

    def _in_input_units(self, output: Any) -> tuple[Any, str]:
        """Undo scikit-image's habit of answering an integer picture in floats from 0 to 1."""
        if self.subject.kind == "image" and self.noisy.dtype.kind in "iu":
            values, white = self.subject.values(output, "the result"), np.iinfo(self.noisy.dtype).max
            if values.dtype.kind == "f" and 0 < rms(values) < 2:
                scaled = values * float(white)
                if rms(difference(scaled, self.noisy)) < rms(difference(values, self.noisy)) / 2:
                    return to_dtype(
                        np.asarray(output) * float(white), self.noisy.dtype
                    ), f"scaled from 0-1 to 0-{white}"
        return output, ""

    def _quality(self, values: np.ndarray) -> dict[str, Any]:
        if self.truth is None or self.peak is None:
            return {}
        return scores.against_reference(self.subject, self.truth, values, self.peak)


def _tuned(tuner: Tuner | Exception, method: Method) -> tuple[float] | Exception:
    assert method.knob
    if isinstance(tuner, Exception):
        return tuner
    try:
        return (tuner.tune(method, method.knob.settings(tuner.sigma)),)
    except Exception as error:  # it is shown in the method's row
        return error


def _with_noise(subject: Subject, sigma: float, rng: int | np.random.Generator) -> Any:
    if check_amount(sigma, "add_noise") == 0:
        raise ValueError("add_noise=0 adds nothing. Pass the noise's standard deviation, in the data's units.")
    values = subject.values(subject.data)
    if values.dtype.kind != "f" and sigma < _LEAST_INTEGER_NOISE:
        raise ValueError(
            f"add_noise={sigma:g} would be rounded away in {values.dtype} data. Pass it in their units, such as 25."
        )
    noise = np.random.default_rng(rng).normal(scale=sigma, size=values.shape)
    if isinstance(subject, RecordingSubject):
        if not subject.unit:
            raise ValueError("add_noise needs one unit, and the recording mixes sensor types. Pick one type first.")
        noise *= subject.scales
    return subject.rebuild(np.add(noise, values, out=noise))


@contextmanager
def _quiet(subject: Subject) -> Iterator[None]:
    """Keep the chatter of a few hundred trial runs from the user."""
    with warnings.catch_warnings(action="ignore"), ExitStack() as stack:
        if isinstance(subject, RecordingSubject):
            import mne

            stack.enter_context(mne.use_log_level("error"))
        yield
