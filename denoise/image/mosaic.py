"""A camera's colour mosaic, in which each pixel of a 2x2 square saw its own colour."""

import numpy as np

_TILE, _MOST_TILES = 16, 16
_BEYOND_CHANCE, _SHARE = 5.0, 0.3  # noise has this many times its neighbours' power in 6% of the tiles
_BESIDE = np.array([(y, x) for y in (-2, 0, 2) for x in (-2, 0, 2) if y or x]).T


def is_mosaic(planes: np.ndarray) -> bool:
    """Say whether (1, planes, height, width) alternate from pixel to pixel, more regularly than noise and detail do."""
    rows, columns = (side // _TILE for side in planes.shape[2:])
    if len(planes) > 1 or min(rows, columns) < 4:
        return False
    grid = planes[0, 0, : rows * _TILE, : columns * _TILE].reshape(rows, _TILE, columns, _TILE).swapaxes(1, 2)
    tiles = grid[:: rows // _MOST_TILES + 1, :: columns // _MOST_TILES + 1].reshape(-1, _TILE, _TILE).astype(float)
    tiles = tiles[np.ptp(tiles, axis=(1, 2)) > 0]
    taper, half = np.hanning(_TILE + 2)[1:-1], _TILE // 2
    power = np.abs(np.fft.fft2((tiles - tiles.mean(axis=(1, 2), keepdims=True)) * np.outer(taper, taper))) ** 2
    # Red against blue alternates both across and down, and green against them like a chessboard.
    across, down, chessboard = (
        np.count_nonzero(power[:, y, x] > _BEYOND_CHANCE * power[:, y + _BESIDE[0], x + _BESIDE[1]].mean(axis=1))
        for y, x in ((0, half), (half, 0), (half, half))
    )
    return bool(max(chessboard, min(across, down)) > _SHARE * len(tiles) + 3)


def split_mosaic(planes: np.ndarray) -> np.ndarray:
    """Turn (1, planes, height, width) into four times the planes, of one colour each."""
    padded = np.pad(planes, [(0, 0), (0, 0), *((0, side % 2) for side in planes.shape[2:])], "reflect")
    height, width = (side // 2 for side in padded.shape[2:])
    return padded.reshape(-1, height, 2, width, 2).transpose(0, 2, 4, 1, 3).reshape(1, -1, height, width)


def join_mosaic(colours: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `split_mosaic`."""
    height, width = colours.shape[2:]
    joined = colours.reshape(-1, 2, 2, height, width).transpose(0, 3, 1, 4, 2).reshape(1, -1, 2 * height, 2 * width)
    return joined[..., : shape[-2], : shape[-1]]
