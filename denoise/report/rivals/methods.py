"""What a comparison needs to know about a denoiser: how to run it, and which setting to tune."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from typing import Any

import numpy as np

from denoise.arrays import working_dtype
from denoise.dsp.gaps import fill_gaps
from denoise.subjects.kinds import Subject


@dataclass(frozen=True)
class Knob:
    """The one setting of a method that decides how much it removes.

    Parameters
    ----------
    name : str
        What the table calls it.
    values : sequence of numbers
        The candidates, from the gentlest to the strongest.
    per_sigma : bool
        Whether they are multiples of the noise level, for a setting in the data's units.

    Examples
    --------
    >>> Knob("h", [0.5, 1, 2], per_sigma=True).settings(sigma=10)
    [5.0, 10, 20]
    """

    name: str
    values: Sequence[float]
    per_sigma: bool = False

    def settings(self, sigma: float) -> list[float]:
        """Return the candidates for data with noise of level `sigma`."""
        return [value * sigma for value in self.values] if self.per_sigma else list(self.values)


@dataclass(frozen=True)
class Method:
    """A denoiser in a comparison. Pass one to `compare` to have your own tuned as the built-in rivals are.

    Parameters
    ----------
    label : str
    run : callable
        ``run(data)``, or ``run(data, setting)`` if there is a knob. It returns data of the same shape.
    knob : Knob, optional
    prepare : callable, optional
        Slow work that no setting changes, such as fitting. It is timed, and `run` gets its result for `data`.
    needs : (str, str), optional
        A module that may be absent, and the package that provides it.
    ours, slow : bool
        Whether this is the toolkit's own adaptive denoiser; whether it runs only when asked for.

    Examples
    --------
    >>> from scipy.ndimage import uniform_filter
    >>> box = Method("Box filter", uniform_filter, Knob("size", [1, 3, 5, 7]))
    >>> box.missing is None
    True
    """

    label: str
    run: Callable[..., Any]
    knob: Knob | None = None
    prepare: Callable[[Any], Any] = lambda data: data
    needs: tuple[str, str] | None = None
    ours: bool = False
    slow: bool = False

    @property
    def missing(self) -> str | None:
        """Why the method cannot be loaded and what to do about it, or None if it can."""
        if self.needs:
            module, package = self.needs
            try:
                import_module(module)
            except (ImportError, OSError) as error:  # a binary for another processor raises OSError
                absent = isinstance(error, ModuleNotFoundError)
                return f"not installed: pip install {package}" if absent else f"{package} does not load: {error}"
        return None


def doublings(low: float, high: float) -> list[float]:
    """Return values from `low` to `high`, four to each doubling."""
    return np.geomspace(low, high, 1 + round(4 * abs(np.log2(high / low)))).tolist()


def counts(first: int, last: int) -> list[int]:
    """Return whole numbers from `first` to `last`, four to each doubling where there are that many."""
    return list(dict.fromkeys(round(value) for value in doublings(first, last)))


def on_floats(subject_type: Callable[[Any], Subject]) -> Callable[[Callable[..., np.ndarray]], Callable[..., Any]]:
    """Let a filter of complete float values take what our denoisers take: any dtype, container, alpha and NaN."""

    def decorate(function: Callable[..., np.ndarray]) -> Callable[..., Any]:
        @wraps(function)
        def run(data: Any, *setting: float) -> Any:
            subject = subject_type(data)
            values = subject.values(subject.data)
            floats = values.astype(working_dtype(values.dtype))
            result = function(fill_gaps(floats, subject.axes), *setting)
            return subject.rebuild(np.where(np.isnan(values), np.nan, result))

        return run

    return decorate
