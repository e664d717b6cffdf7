"""Textbook PCA across channels: each time point is a row, rebuilt from the top components."""

import numpy as np

from denoise.dsp.gaps import fill_gaps
from denoise.eeg.channels import Group, per_type
from denoise.eeg.recording import Recording
from denoise.eeg.steps.sensors import CleaningLog, Mark
from denoise.extract import WindowExtractor
from denoise.pca.moments import Moments
from denoise.pca.projector import PCAProjector

_STEP = "top-k"
_TIME_POINTS = WindowExtractor(1)


class Textbook:
    bads: tuple[str, ...] = ()
    ecg: tuple[str, ...] = ()
    marks_spans = False

    def __init__(self, recording: Recording, groups: list[Group], n_components: int | float | str) -> None:
        rows = recording.rows(name for group in groups for name in group.names)
        moments = Moments.of(np.empty((0, len(rows))))
        for piece in recording.pieces(recording.good, len(rows)):
            moments += Moments.of(_TIME_POINTS.extract(recording.read_finite(rows, piece.start, piece.stop)))
        if moments.count < 2:
            raise ValueError("Fitting needs at least 2 time points outside BAD spans at which no channel is NaN.")
        if isinstance(n_components, int | np.integer) and n_components > len(rows):
            raise ValueError(f"n_components={n_components} exceeds the {len(rows)} channels to clean. Lower it.")

        self.scales = np.sqrt(per_type(np.diag(moments.covariance), [kind for group in groups for kind in group.types]))
        scatter = moments.scatter / np.outer(self.scales, self.scales)
        self.projector = PCAProjector(n_components).fit_moments(
            Moments(moments.count, moments.mean / self.scales, scatter)
        )

    def found(self) -> dict[str, str]:
        kept, share = self.projector.n_components_, self.projector.explained_variance_ratio_.sum()
        return {_STEP: f"kept {kept} of {len(self.scales)} components, with {share:.1%} of the variance"}

    def clean(self, data: np.ndarray, ignored: np.ndarray, core: slice, *_: object) -> list[CleaningLog]:
        missing = np.isnan(data[:, core]) | ignored[:, None]
        scaled = fill_gaps(data[:, core] / self.scales[:, None], missing=missing, linear=True)
        scaled[ignored] = self.projector.mean_[ignored, None]
        rows = _TIME_POINTS.extract(scaled)
        scores = self.projector.transform(rows)
        rebuilt = _TIME_POINTS.merge(self.projector.inverse_transform(scores), like=scaled)
        np.copyto(data[:, core], rebuilt * self.scales[:, None], where=~missing)
        energy, removed = np.sum((rows - self.projector.mean_) ** 2), np.sum((scaled - rebuilt) ** 2)
        return [CleaningLog(energy, {_STEP: removed}, [(_STEP, Mark(_STEP, core.start, core.stop))])]
