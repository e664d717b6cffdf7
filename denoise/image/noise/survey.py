"""How quiet a picture gets at each brightness."""

from dataclasses import dataclass

import numpy as np

from denoise.image.noise.model import CORNER, MIDDLE, TOP
from denoise.image.noise.spectra import N_COEFFICIENTS, Squares
from denoise.pca import regress

N_BINS = 12
_FEWEST_SQUARES = 12
_SQUARES_PER_BIN = 150
_CAUTION = 3  # standard errors by which a floor must be sure
_LEAST_LEVEL = 1e-12  # keeps ratios of empty bands finite


@dataclass(frozen=True)
class Survey:
    """Levels of a picture scaled to run from 0 to 1, as the sigma of white noise that would give them."""

    knots: np.ndarray  # (bins,): brightness
    counts: np.ndarray  # (bins,): squares
    floors: np.ndarray  # (bins, bands, channels): the lowest level that is well measured
    errors: np.ndarray  # (bins,): its relative error
    quiet: np.ndarray  # (bands, channels): the flattest 15% of a typical bin
    busy: np.ndarray  # (bands, channels): the flattest 90%

    @classmethod
    def of(cls, squares: Squares) -> "Survey | None":
        """Survey the squares, or return None if there are too few. Blank ones say nothing of noise elsewhere."""
        squares = squares[~squares.blank]
        bins = [squares[members] for members in _brightness_bins(squares.brightness)]
        if not bins:
            return None
        knots, floors, errors, quiet, busy = [], [], [], [], []
        for members in bins:
            energy, brightness = members.running_means()
            levels = np.sqrt(energy) + _LEAST_LEVEL
            n_independent = np.maximum(np.arange(1, len(members) + 1) * members.independence, 1)
            error = 1 / np.sqrt(2 * n_independent * N_COEFFICIENTS[MIDDLE])
            # Where many squares hold noise alone, this averages most of them; where few do, it stops at those.
            best = np.argmin(np.cbrt(levels[[CORNER, TOP, MIDDLE], 0].prod(axis=0)) * (1 + _CAUTION * error))
            knots.append(brightness[best])
            floors.append(levels[..., best])
            errors.append(error[best])
            quiet.append(levels[..., int(0.15 * len(members))])
            busy.append(levels[..., int(0.9 * len(members))])
        counts = np.array([len(members) for members in bins])
        return cls(np.array(knots), counts, np.array(floors), np.array(errors), np.median(quiet, 0), np.median(busy, 0))

    def envelope(self, levels: np.ndarray) -> np.ndarray:
        """Lower each bin's level to what the other bins allow.

        Shot noise rises from black about as the root of brightness, and a tone curve or clipping brings it down
        towards white. So a quiet shadow or highlight says little about the rest, and a quiet mid-tone much.
        """
        from_black, from_white = self.knots + 0.03, 1.03 - self.knots
        allowed = np.maximum((from_black[:, None] / from_black) ** 0.6, (from_white[:, None] / from_white) ** 0.7)
        return np.minimum(levels, (allowed * levels * (1 + 1.5 * self.errors)).min(axis=1))

    def smoothed(self, levels: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Return levels relative to the picture's mean: all 1 unless they clearly differ."""
        if misfit(levels, errors) < 0.04:
            return np.ones(len(levels))
        logs, weights = np.log(levels), errors**-2
        bends = np.diff(np.eye(len(logs)), 2, axis=0) / 0.15
        design, noise = np.vstack([np.eye(len(logs)), bends]).T, np.r_[1 / weights, np.ones(len(bends))]
        return self.relative(np.exp(regress(np.pad(logs, (0, len(bends))), design, noise=noise)[0]))

    def relative(self, levels: np.ndarray) -> np.ndarray:
        """Return levels over their root mean square across the picture."""
        return levels / np.sqrt(np.average(levels**2, weights=self.counts))


def ramp(cue: np.ndarray | float, start: float, full: float) -> np.ndarray:
    """Return how much a cue counts: 0 up to `start`, 1 from `full` on. Soft steps keep like pictures treated alike."""
    return np.clip((np.asarray(cue) - start) / (full - start), 0, 1)


def misfit(levels: np.ndarray, errors: np.ndarray) -> float:
    """Return the mean relative amount by which levels differ from one constant, beyond what their errors explain."""
    # One large flat area, such as a sky, must not outvote all other brightnesses.
    logs, weights = np.log(levels), 1 / (errors**2 + 0.04**2)
    deviations = np.abs(logs - np.average(logs, weights=weights))
    return float(np.average(deviations - 0.8 * errors, weights=weights))


def _brightness_bins(brightness: np.ndarray) -> list[np.ndarray]:
    """Return the squares in each bin. Bins are halfway between equally wide and equally full."""
    if len(brightness) < _FEWEST_SQUARES:
        return []
    order = np.argsort(brightness, kind="stable")
    values = brightness[order]
    position = (values - values[0]) / (np.ptp(values) + _LEAST_LEVEL) + np.arange(len(values)) / len(values)
    n_bins = int(np.clip(len(values) // _SQUARES_PER_BIN, 1, N_BINS))
    bins = np.split(order, np.searchsorted(position, np.arange(1, n_bins) * 2 / n_bins))
    return [members for members in bins if len(members) >= _FEWEST_SQUARES]
