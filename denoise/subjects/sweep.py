"""The textbook reconstruction of a subject as the number of components grows."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from denoise.arrays import check_count
from denoise.extract import PatchExtractor, WindowExtractor
from denoise.extract.patches import DEFAULT_PATCH_SIZE
from denoise.metrics import psnr
from denoise.subjects.kinds import ImageSubject, RecordingSubject, Subject, checked_reference
from denoise.subjects.values import peak_of, removed_part, rms

if TYPE_CHECKING:
    from denoise.pca.projector import PCAProjector

_PIXELS = 512 * 512
_VALUES = 1 << 19
_WINDOW = 64
_FEWEST_CHANNELS = 3  # from here on, a row is one moment across the channels


class Sweep:
    """One basis fitted to the data, or to the middle of large data, and the reconstructions that it gives."""

    def __init__(
        self,
        subject: Subject,
        reference: Any = None,
        *,
        patch_size: int | None = None,
        window: int | None = None,
        n_components: int | float | str | None = None,
    ) -> None:
        from denoise.textbook import TopK

        if (window if isinstance(subject, ImageSubject) else patch_size) is not None:
            unused = f"window={window!r}" if isinstance(subject, ImageSubject) else f"patch_size={patch_size!r}"
            raise ValueError(f"{unused} does not apply to this data. Leave it out.")
        if isinstance(subject, RecordingSubject) and len(set(subject.types)) > 1:  # one basis cannot mix units
            subject = RecordingSubject(subject.data, only=max(subject.types, key=subject.types.count))
        size = _PIXELS if isinstance(subject, ImageSubject) else max(_VALUES // len(subject.names), 4096)
        self.subject = subject.like(subject.excerpt(subject.data, size))
        self.noisy = self.subject.values(self.subject.data)
        self.reference, self.truth = None, None
        if reference is not None:
            if not isinstance(subject, RecordingSubject):  # which may be too long to read whole
                subject.values(reference, "reference")
            self.reference = subject.excerpt(reference, size)
            self.truth = checked_reference(self.subject, self.reference)
        self.shape: tuple[int, ...]
        if isinstance(subject, ImageSubject):
            usual = min(DEFAULT_PATCH_SIZE, *self.noisy.shape[1:3])
            side = usual if patch_size is None else check_count(patch_size, "patch_size")
            self.shape = (side, side, self.noisy.shape[-1])
            self.top_k = TopK(PatchExtractor(side), span=(1, side, side, None))
        else:
            usual = 1 if len(self.noisy) >= _FEWEST_CHANNELS else min(_WINDOW, self.noisy.shape[1] // 4)
            self.shape = (len(self.noisy), usual if window is None else check_count(window, "window"))
            self.top_k = TopK(WindowExtractor(self.shape[1]), span=(None, self.shape[1]))
        self.projector = self.top_k.fit(self.noisy, "auto" if n_components is None else n_components)
        if n_components is None:
            # Many components clear the noise floor. Kept whole, only those that are more signal than noise help.
            self.projector = self.keeping(max(int(np.count_nonzero(self.projector.gains_ > 0.5)), 1))
        self._outputs: dict[int, np.ndarray] = {}

    @cached_property
    def ranks(self) -> list[int]:
        """Up to a dozen counts, from 1 to all, and the one that the projector chose."""
        spread = np.geomspace(1, len(self.projector.spectrum_), 11).round().astype(int)
        return sorted({*spread.tolist(), self.projector.n_components_})

    def keeping(self, rank: int) -> "PCAProjector":
        """Return the textbook projector of the same rows with `rank` components."""
        return type(self.projector)(rank).fit_moments(self._moments)

    @cached_property
    def _moments(self) -> Any:
        return self.top_k.moments(self.noisy)

    def output(self, rank: int) -> np.ndarray:
        """Return the values rebuilt from `rank` components."""
        if rank not in self._outputs:
            self._outputs[rank] = self.top_k.rebuild(self.noisy, self.keeping(rank))
        return self._outputs[rank]

    def score(self, rank: int) -> float:
        """Return the PSNR or, with no reference, the root mean square of what was removed."""
        if self.truth is None:
            return rms(removed_part(self.noisy, self.output(rank)))
        return psnr(self.truth, self.output(rank), data_range=peak_of(self.truth))

    def caption(self, rank: int) -> str:
        return f"removed {self.score(rank):.3g}" if self.truth is None else f"{self.score(rank):.1f} dB"
