"""The three qualities: schedules of passes for one engine.

schedules.json gives each setting of each pass at four noise levels, relative to the picture's contrast, for one
channel ("grey") and for several ("colour"). Correlated noise in several channels ("camera") has one set.
`python -m training.schedules` searches for those numbers.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np

from denoise.image.filter.kernels import Filter, Update
from denoise.image.filter.passes import Pass

Quality = Literal["fast", "balanced", "best"]
RELATIVE_NOISE = (0.06, 0.15, 0.45, 1.1)


@cache
def tables() -> dict[str, dict[str, list[dict[str, Any]]]]:
    return json.loads((files(__package__) / "schedules.json").read_text())


def schedule(kind: str, quality: Quality, relative_noise: float) -> list[Pass]:
    """Return the passes for a picture whose noise is `relative_noise` times its contrast."""
    return passes_at(tables()[kind][quality], relative_noise)


def passes_at(table: list[dict[str, Any]], relative_noise: float) -> list[Pass]:
    """Interpolate a table of passes. A single number holds at every noise level, and a missing one is 0."""
    position, anchors = np.log(max(relative_noise, RELATIVE_NOISE[0])), np.log(RELATIVE_NOISE)
    passes: list[Pass] = []
    for row in table:
        at = dict.fromkeys(Filter._fields + Update._fields, 0.0)
        for name, values in row.items():
            at[name] = float(np.interp(position, anchors, values) if isinstance(values, list) else values)
        shape = round(at["size"]), 4 * round(at["n_patches"] / 4), round(at["search"]), bool(at["across"]), bool(passes)
        settings = Filter._make((*shape, *(at[name] for name in Filter._fields[len(shape) :])))
        passes.append(Pass(round(at["stride"]), settings, Update._make(at[name] for name in Update._fields)))
    return passes
