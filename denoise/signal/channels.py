"""What is learnt once about a set of channels, and applying it to a block of them."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from denoise.arrays import to_dtype
from denoise.blocks import regions, run_tasks
from denoise.dsp.counts import carried
from denoise.dsp.gaps import fill_gaps
from denoise.pca import fit_rows, orthonormal
from denoise.pca.rules import above_noise
from denoise.signal.adaptive import remove_unit_noise
from denoise.signal.coding import Coding
from denoise.signal.noise import noise_level, presence
from denoise.signal.pilot.spectral import thresholded

_BATCH_VALUES = 1 << 15  # short channels are cleaned together, up to this many samples
_FINEST_NOISE = 1e-9  # noise this far below the signal's range is rounding, and is left alone
_SAMPLES_PER_CHANNEL = 16  # fewer, and a basis across channels would follow the noise


@dataclass(frozen=True)
class ChannelModel:
    """Each channel's noise level, and the principal axes across the noisy channels if they share a signal."""

    sigma: np.ndarray
    rotation: np.ndarray | None
    measured: bool
    codings: list[Coding]

    @classmethod
    def fit(cls, sample: np.ndarray, sigma: np.ndarray | None) -> "ChannelModel":
        """Learn from (channels, time) floats, measuring the noise unless `sigma` gives it."""
        codings = [Coding.of(channel, may_count=sigma is None) for channel in sample]
        sample = np.array([coding.plain(channel) for coding, channel in zip(codings, sample, strict=True)])
        pairs = zip(codings, sample, strict=True)
        levels = np.array([1 if x.is_counted else noise_level(row) for x, row in pairs]) if sigma is None else sigma
        spans = np.nan_to_num(np.fmax.reduce(sample, axis=1) - np.fmin.reduce(sample, axis=1))
        levels = np.where(levels > _FINEST_NOISE * spans, levels, 0)
        noisy = levels > 0
        rotation = _worthwhile_rotation(sample[noisy] / levels[noisy, None]) if np.count_nonzero(noisy) > 1 else None
        return cls(levels, rotation, sigma is None, codings)

    def clean(self, block: np.ndarray, *, strength: float, workers: int | None) -> np.ndarray:
        """Return a (channels, time) block without its noise, in its own dtype."""
        result, noisy = block.copy(), self.sigma > 0
        if not noisy.any():
            return result
        codings, stored = list(compress(self.codings, noisy)), block[noisy].astype(float)
        values = np.array([coding.plain(row) for coding, row in zip(codings, stored, strict=True)])
        sigma = self.sigma[noisy, None]
        normalised = _centred_and_filled(values / sigma)
        components = (normalised if self.rotation is None else self.rotation @ normalised) / strength

        batches = regions(components.shape, (max(1, _BATCH_VALUES // block.shape[1]), None))
        cleaned = run_tasks(lambda batch: remove_unit_noise(components[batch]), batches, workers=workers)
        noise = components - np.concatenate(list(cleaned))
        if self.rotation is not None:
            noise = self.rotation.T @ noise
        if self.measured:
            noise *= np.maximum(presence(normalised), np.c_[[coding.is_counted for coding in codings]])
        rows = zip(codings, values - noise * (sigma * strength), stored, strict=True)
        written = [coding.written(*pair) for coding, *pair in rows]
        if block.dtype.kind in "iu":  # a rate of 0.3 counts would round to 0 throughout
            written = [carried(row) if x.is_counted else row for x, row in zip(codings, written, strict=True)]
        result[noisy] = to_dtype(np.array(written), block.dtype)
        return result


def _worthwhile_rotation(normalised: np.ndarray) -> np.ndarray | None:
    """Return a rotation that gathers the channels' signal into few components, or None if they do better apart."""
    n_channels, n_samples = normalised.shape
    if n_samples < _SAMPLES_PER_CHANNEL * n_channels:
        return None
    filled = _centred_and_filled(normalised)
    basis = fit_rows(filled.T, rule=above_noise(n_samples - 1, n_channels), ddof=1)
    # Past the rank, principal axes are fitted to noise. Any other completion keeps its variance at 1.
    rotation = orthonormal(basis.mixing, complete=True).T
    components = rotation @ filled
    if _cost(components) > 0.99 * _cost(filled):
        return None
    # Noise that the channels share, as copies or a common reference do, is no longer level once rotated.
    levels = [noise_level(component) for component in components[[0, -1]]]
    return rotation if min(levels) > 0.7 and max(levels) < 1.3 else None


def _cost(normalised: np.ndarray) -> float:
    """Return the misfit and the priced freedom of a quick estimate, less half of what pure noise would leave."""
    fit = thresholded(normalised, 128)
    return float(np.sum((fit.values - normalised) ** 2 + 6 * fit.freedom - 0.5))


def _centred_and_filled(normalised: np.ndarray) -> np.ndarray:
    """Remove each channel's mean, and fill its gaps with a guess that follows the signal around them."""
    filled = fill_gaps(normalised, linear=True)
    for channel, gaps in zip(filled, np.isnan(normalised), strict=True):
        if gaps.any():
            # A straight line misses fast oscillations; keeping ever weaker ones restores them.
            for level in np.geomspace(max(channel.std(), 1), 1, 8):
                channel[gaps] = level * thresholded(channel[None] / level, 128).values[0, gaps]
    return filled - filled.mean(axis=1, keepdims=True)
