"""Where a field may come from, judged by where the sensors are. Lengths are in head radii."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from denoise.pca import NoiseBasis, orthonormal

_EYES = np.array([[-0.33, 0.78, -0.35], [0.33, 0.78, -0.35]])
_LIDS = np.array([0.0, 0.7, 0.7])  # the direction of a blink's dipoles
_FOREHEAD = np.array([[-0.3, 0.94, -0.16], [0.3, 0.94, -0.16]])
_SHELLS = (0.25, 0.45, 0.6, 0.72)  # of the brain's sources. The skull blurs a source, which makes it look deeper.
_SOURCES_A_SHELL = 120
_LOWEST_SOURCE = -0.5
_FEWEST_PLACED = 0.5  # the share of channels whose positions it takes to judge a field
_RIDGE = 0.01  # for what real fields have beyond those of dipoles in a sphere
_ANY_REFERENCE = 100.0  # times the variance, as a signal that all channels share
_FAR = 1.5  # stands for the distance to a neighbour where there is none


@dataclass(frozen=True, eq=False)
class Head:
    """Positions as (channels, 3), from the centre of the head with x to the right and y to the nose; NaN if unknown."""

    positions: np.ndarray
    references: np.ndarray  # of the second electrode, where a channel's name gives one
    is_meg: bool = False

    def of(self, rows: np.ndarray | slice) -> "Head":
        return Head(self.positions[rows], self.references[rows], self.is_meg)

    @cached_property
    def placed(self) -> np.ndarray:
        return np.isfinite(self.positions[:, 0])

    @cached_property
    def is_placed(self) -> bool:
        return bool(self.placed.mean() >= _FEWEST_PLACED)

    @cached_property
    def is_mapped(self) -> bool:
        """Whether the fields of sources can be worked out, which takes three electrodes with known places."""
        return self.is_placed and not self.is_meg and bool(self.placed.sum() > 2)

    @cached_property
    def directions(self) -> np.ndarray:
        return _unit(self.positions)

    @cached_property
    def is_on_scalp(self) -> np.ndarray:
        """Whether each sensor is placed, and higher than the ears, where nothing can be interpolated."""
        return np.nan_to_num(self.directions[:, 2], nan=-1) > _LOWEST_SOURCE

    @cached_property
    def to_eyes(self) -> np.ndarray:
        """Each sensor's distance from the nearer eye: 0.1 at Fp1, 0.6 at F7 and F3, and 1.5 at Cz."""
        return np.linalg.norm(self.directions[:, None] - _FOREHEAD, axis=2).min(axis=1)

    @cached_property
    def to_neighbour(self) -> np.ndarray:
        distances = np.linalg.norm(self.directions[:, None] - self.directions, axis=2)
        np.fill_diagonal(distances, _FAR)
        return np.fmin.reduce(distances, axis=1)

    @cached_property
    def dipoles(self) -> np.ndarray:
        """An orthonormal basis of the fields of each place in the brain, as (places, 3, placed channels)."""
        return np.ascontiguousarray(orthonormal(self.without_reference(self.fields(_source_grid()))).mT)

    @cached_property
    def eyes(self) -> np.ndarray:
        """The fields of a blink, a glance sideways, one upwards, and the eyes' opposite movement while glancing."""
        left, right = self.without_reference(self.fields(_EYES))
        both = left + right
        return _unit(np.array([both @ _LIDS, both[:, 0], both[:, 2], (left - right)[:, 1]]))

    @cached_property
    def slopes(self) -> np.ndarray:
        """An orthonormal basis, in rows, of the fields of a source as far away as the heart."""
        second = np.nan_to_num(_unit(self.references[self.placed]))
        return orthonormal(self.without_reference(self.directions[self.placed] - second)).T

    def fields(self, places: np.ndarray) -> np.ndarray:
        """Return the fields of dipoles in a uniform conductor, as (places, placed channels, 3)."""

        def potentials(electrodes: np.ndarray) -> np.ndarray:
            offsets = _unit(electrodes[self.placed]) - places[:, None]
            return np.nan_to_num(offsets / np.sum(offsets**2, axis=2, keepdims=True) ** 1.5)

        fields = potentials(self.positions)
        return fields - potentials(self.references) if np.isfinite(self.references).any() else fields

    def without_reference(self, fields: np.ndarray) -> np.ndarray:
        """Take the mean from (..., placed channels, fields), unless each channel's reference is known."""
        return fields if self.has_references else fields - fields.mean(axis=-2, keepdims=True)

    @cached_property
    def has_references(self) -> bool:
        return bool(np.isfinite(self.references[self.placed]).all())

    @cached_property
    def brain(self) -> NoiseBasis:
        """The components, over the placed channels, of activity that is spread evenly through the brain."""
        fields = self.fields(_source_grid()).swapaxes(0, 1).reshape(self.placed.sum(), -1)
        covariance = fields @ fields.T
        covariance /= covariance.diagonal().mean() or 1
        return NoiseBasis(covariance + (0 if self.has_references else _ANY_REFERENCE) + _RIDGE * np.eye(len(fields)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.finfo(float).tiny)


def _source_grid() -> np.ndarray:
    """Return points on shells inside the unit sphere, spread evenly by the golden angle."""
    turns = np.arange(_SOURCES_A_SHELL) + 0.5
    height, angle = 1 - (1 - _LOWEST_SOURCE) * turns / len(turns), np.pi * (3 - np.sqrt(5)) * turns
    shell = np.column_stack([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
    return np.vstack([radius * shell for radius in _SHELLS])


def sphere_centre(points: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(np.column_stack([2 * points, np.ones(len(points))]), np.sum(points**2, axis=1))[0][:3]
