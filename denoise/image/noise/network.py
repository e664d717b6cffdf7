"""The noise meter's network. The same lines run in NumPy and, for training, in PyTorch: `xp` is either."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .cells import Cells

# What the network says of each cell's noise besides its levels.
TRAITS = ("present", "white", "even", "shot", "unmixed")
N_ROUNDS, N_HEADS = 3, 4
_NEAR, _FAR = 1, 12  # cells on each side over which evidence is pooled


def read_noise(weights: Mapping[str, Any], cells: Cells, xp: Any = np) -> tuple[Any, Any]:
    """Return for each cell the logarithms of its noise levels plus the floor, and the log odds of the `TRAITS`."""

    def layer(name: str, *inputs: Any) -> Any:
        values = inputs[0] if len(inputs) == 1 else xp.concatenate(inputs, axis=-1)
        # Grey has no chroma, and uses the first rows alone.
        result = values.reshape(-1, values.shape[-1]) @ weights[name][: values.shape[-1]]
        result += weights[f"{name} bias"]
        return result.reshape(*values.shape[:-1], -1)

    def rectified(name: str, *inputs: Any) -> Any:
        return layer(name, *inputs).clip(min=0)

    grid = tuple(cells.floor.shape[:3])
    near, far = ([xp.asarray(_window(length, reach)) for length in grid[1:]] for reach in (_NEAR, _FAR))

    def pooled(values: Any, window: list[Any]) -> Any:
        return window[1] @ (window[0] @ values.reshape(*grid[:2], -1)).reshape(*grid, -1)

    def attended(values: Any, scores: Any, window: list[Any]) -> Any:
        """Pool each equal part of the values under weights of its own."""
        trust = xp.exp(6 * xp.tanh(scores / 6))
        parts = (values.reshape(*trust.shape, -1) * trust[..., None]).reshape(values.shape)
        return (pooled(parts, window).reshape(*trust.shape, -1) / pooled(trust, window)[..., None]).reshape(
            values.shape
        )

    # From squares of 4 pixels to squares of 8, and on to the cell.
    fine, middle, coarse = (xp.log1p(abs(layer(f"filters {n}", x))) for n, x in enumerate(cells.coefficients))
    fine = rectified("squares 4", fine)
    middle = rectified("squares 8", fine.reshape(*grid, 4, -1), middle)
    a, b, c, d = (middle[..., index, :] for index in range(4))
    least = xp.minimum(xp.minimum(a, b), xp.minimum(c, d))
    state = rectified("cell", (a + b + c + d) / 4, least, coarse[..., 0, :], cells.statistics)

    # Texture is told from noise by what the cells around it show.
    for number in range(N_ROUNDS):
        told = layer(f"tell {number}", state)
        context = attended(told[..., N_HEADS:], told[..., :N_HEADS], far)
        state = state + layer(f"update {number}", rectified(f"hear {number}", state, pooled(state, near), context))

    # A level starts from what is measured in the cell or in trusted cells around it, which keeps it exact.
    own, n = cells.octaves, cells.octaves.shape[-1]
    head = layer("head", state)
    level = own + head[..., :n]
    for index, window in ((1, near), (3, far)):
        scores, share = (head[..., (index + part) * n : (index + part + 1) * n] for part in (0, 1))
        level = level + (attended(own, scores, window) - own) * (1 + xp.tanh(share)) / 2
    return level, head[..., 5 * n :]


def _window(length: int, reach: int) -> np.ndarray:
    """Return the matrix that averages over `reach` cells on each side."""
    inside = np.abs(np.subtract.outer(np.arange(length), np.arange(length))) <= reach
    return (inside / inside.sum(axis=1, keepdims=True)).astype(np.float32)
