"""One value for each channel, drawn on the head."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

_FEWEST_CHANNELS = 6


@dataclass(frozen=True)
class Scalp:
    """The channels of an `mne.Info` that have a place on the head."""

    info: Any
    placed: np.ndarray

    @classmethod
    def of(cls, info: Any) -> "Scalp | None":
        """Place channels by the montage or else by standard names; None if too few can be told apart."""
        import mne

        from denoise.eeg.channels import pick_groups

        kinds, places = set(info.get_channel_types()), np.nan_to_num([channel["loc"][:3] for channel in info["chs"]])
        if kinds == {"eeg"} and not places.any():
            info = mne.create_info(info.ch_names, info["sfreq"], "eeg")
            places = np.nan_to_num(pick_groups(info, "eeg")[0].head.positions)
            for channel, place in zip(info["chs"], places, strict=True):
                channel["loc"][:3] = place
        placed = np.flatnonzero(places.any(axis=1))
        # Planar gradiometers come in pairs at one place, which MNE merges.
        distinct = kinds == {"grad"} or len(np.unique(places[placed], axis=0)) == len(placed)
        if len(kinds) > 1 or not distinct or len(placed) < max(_FEWEST_CHANNELS, len(places) / 2):
            return None
        return cls(mne.pick_info(info, placed), placed)

    def draw(self, ax: Axes, values: np.ndarray, **options: Any) -> AxesImage:
        from mne.viz import plot_topomap

        return plot_topomap(values[self.placed], self.info, axes=ax, contours=0, show=False, **options)[0]
