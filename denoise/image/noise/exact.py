"""Making the level of white or shot noise exact, from the finest detail of the picture's smooth squares."""

import numpy as np

from denoise.pca import regress

from .cells import CELL, cosine_basis

_SIDE = CELL // 2
_MOST_SQUARES = 1 << 12
_ORDER = np.add.outer(np.arange(_SIDE), np.arange(_SIDE)).ravel()
_BASIS = cosine_basis(_SIDE)
# White noise is independent in the two bands, so choosing squares by one does not bias the other.
_FINE, _MIDDLE = _ORDER >= 9, (_ORDER >= 4) & (_ORDER < 9)
_CLEARANCE = 2.3  # standard deviations: a cut at this distance takes 1% off the level
_TEXTURED = 0.3  # above the line, as a share of it
_ENOUGH = 50  # squares of one brightness, which give its variance to 4%
_PRIOR_ERROR = 0.6  # of the meter's variance at each of the given values


def exact_law(
    planes: np.ndarray, axes: np.ndarray, cells: np.ndarray, values: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Refine the meter's `variances`, which are level or lie on a line over `values`.

    They hold in the marked `cells` of (channels, planes, height, width), along each of the colour `axes`.
    """
    height, width = (side // _SIDE for side in planes.shape[2:])
    squares = planes[..., : height * _SIDE, : width * _SIDE].reshape(*planes.shape[:2], height, _SIDE, width, _SIDE)
    places = np.argwhere(cells.repeat(2, axis=1).repeat(2, axis=2)[:, :height, :width])
    plane, y, x = places[:: len(places) // _MOST_SQUARES + 1].T
    rows = squares[:, plane, y, :, x].reshape(len(y), len(planes), _SIDE**2)
    is_line, unit, means = bool(np.ptp(variances)), np.sqrt(variances.mean()), rows.mean(axis=2)
    # Noise near the ends may have been cut off. Photon counts end at zero by nature. A gap fails both tests.
    below = np.inf if is_line else means - np.nanmin(planes)
    inside = np.minimum(np.nanmax(planes) - means, below) > _CLEARANCE * np.sqrt(np.interp(means, values, variances))
    rows = (axes @ ((rows[inside.all(axis=1)] - values[0]) / unit)).reshape(-1, _SIDE**2)
    energies = np.square(rows @ _BASIS)
    fine, middle = energies[:, _FINE].mean(axis=1), energies[:, _MIDDLE].mean(axis=1)

    prior = variances / unit**2
    brightness = np.concatenate([(values - values[0]) / unit, rows.mean(axis=1)])
    design = np.vander(brightness / (brightness[len(values) - 1] or 1), 1 + is_line).T
    expected = np.interp(brightness, brightness[: len(values)], prior)
    bins = np.round(1.5 * np.log2(expected[len(values) :] / prior.min())).astype(int)
    for _ in range(8):
        own = expected[len(values) :]
        trust = np.exp(-3 * np.maximum(middle / own - 1, 0)) * (fine < 5 * own) + 1e-12
        if is_line:
            # No detector is quite linear, so a vast background must not decide the slope alone. And texture only ever
            # adds, so a brightness that lies above the line counts the less.
            counts = np.bincount(bins, trust)
            above = np.maximum(np.bincount(bins, trust * fine / own) / np.maximum(counts, 1e-30) - 1, 0)
            trust /= ((1 + counts / _ENOUGH) * (1 + (above / _TEXTURED) ** 4))[bins]
        errors = np.concatenate([(_PRIOR_ERROR * prior) ** 2, 2 / _FINE.sum() * own**2 / trust])
        fitted = regress(np.concatenate([prior, fine]), design, noise=errors)[0] @ design
        expected = np.maximum(fitted, prior.min() / 2)
    return fitted[: len(values)] * unit**2
