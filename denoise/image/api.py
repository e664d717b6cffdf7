"""The public calls for pictures."""

from dataclasses import replace
from math import prod
from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike

from denoise.arrays import as_real, check_amount, check_count, is_lazy, retyped, rewrap
from denoise.blocks import map_heavy_blocks, worker_count
from denoise.extract import PatchExtractor
from denoise.extract.layout import ChannelAxis, ImageLayout
from denoise.extract.patches import DEFAULT_PATCH_SIZE
from denoise.image.adaptive import BlockDenoiser, contrast_of
from denoise.image.filter.schedules import Quality
from denoise.image.measuring import sample_noise, sample_tiles, with_map
from denoise.image.noise.model import NoiseModel
from denoise.image.rounding import round_like
from denoise.progress import Progress, Report

_BLOCK_VALUES = 3 << 20
_LONGEST_SIDE = 1024
_DEEPEST_STACK = 12
_MARGIN = 16  # past this, a block's edge changes the result by less than the grid of patches does


def denoise_image(
    image: Any,
    *,
    sigma: float | NoiseModel | None = None,
    quality: Quality = "balanced",
    strength: float = 1.0,
    n_components: int | float | str | None = None,
    patch_size: int | None = None,
    channel_axis: ChannelAxis = "auto",
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    progress: Progress = False,
) -> Any:
    """Remove the noise from a photo, a stack or a multichannel picture.

    The noise is measured, similar patches are grouped, and each group is rebuilt from its own principal
    components, each shrunk by how much of it is noise.

    Parameters
    ----------
    image : array
        (height, width), with optional channels, and optional stack axes in front. Any real dtype and scale.
        NaN marks a missing pixel. A Dask array gives a lazy result.
    sigma : float or NoiseModel, optional
        The standard deviation of white noise in the image's units, or what `estimate_noise` found in a like shot.
        By default the noise is measured from `image`.
    quality : {"fast", "balanced", "best"}
        How many passes to spend.
    strength : float
        Scales the noise level: under 1 keeps more grain, over 1 smooths more, and 0 changes nothing.
    n_components : int, float or "auto", optional
        Use the textbook method instead: one basis for all patches, and this many components or this share of the
        variance. It takes no `sigma`, `quality` or `strength`.
    patch_size : int, optional
        The side of the textbook method's patches; 8 by default.
    channel_axis : int, "auto" or None
        "auto" reads a last axis of length 1, 3 or 4 as grey, RGB, or RGB plus untouched alpha. An integer names an
        axis whose channels are all data, read as RGB if there are three. None says that there is none.
    dtype : float dtype, optional
        The result's dtype, if not that of `image`. "float32" keeps the fractions of integer input, in its units.
    workers : int, optional
        Threads to use; all cores by default. The result does not depend on it.
    progress : bool or callable
        Show a bar, or call this with the finished fraction.

    Returns
    -------
    array
        The shape, dtype, units and container of `image`. Integers are clipped, and rounded so that local sums are
        kept; floats never are.

    Notes
    -----
    A small trained network measures the noise from place to place. It produces no pixel. Hot pixels and row and column
    noise are removed too, and a Bayer mosaic is filtered as its four colours.

    Examples
    --------
    >>> clean = np.kron(np.eye(4), np.full((24, 24), 100.0))
    >>> noisy = clean + np.random.default_rng(0).normal(scale=10, size=clean.shape)
    >>> bool(np.std(denoise_image(noisy) - clean) < 2)
    True
    """
    data = as_real(image, "image")
    layout = ImageLayout.of(data.shape, channel_axis)
    worker_count(workers)
    if quality not in get_args(Quality):
        raise ValueError(f"quality={quality!r} is not known. Pass one of {get_args(Quality)}.")
    strength = check_amount(strength, "strength")
    if is_lazy(data) and (workers is not None or progress is True):
        raise ValueError("workers and progress do not apply to a Dask array. Set them on Dask's scheduler instead.")
    if dtype is not None and (dtype := np.dtype(dtype)).kind != "f":
        if dtype != getattr(image, "dtype", data.dtype):
            raise ValueError(f"dtype={dtype} cannot hold fractions. Pass a float dtype, or leave it out.")
        dtype = None
    like = image if dtype is None else retyped(image, dtype)
    if n_components is None:
        if patch_size is not None:
            raise ValueError(f"patch_size={patch_size!r} applies only with n_components. Pass both, or neither.")
        result = _adaptive(
            data, layout, sigma, quality, strength, data.dtype if dtype is None else dtype, workers, progress
        )
        if isinstance(image, np.ma.MaskedArray) and dtype is None:
            layout.planes(result)[...] = round_like(layout.planes(result), layout.planes(data), image.dtype)
        return rewrap(result, like)
    for name, value, default in (("sigma", sigma, None), ("quality", quality, "balanced"), ("strength", strength, 1)):
        if value != default:
            raise ValueError(f"{name}={value!r} does not apply with n_components={n_components!r}. Leave one out.")
    data = data if dtype is None else data.astype(dtype)
    return rewrap(_top_k(data, layout, channel_axis, n_components, patch_size, workers, progress), like)


def estimate_noise(image: Any, *, channel_axis: ChannelAxis = "auto") -> NoiseModel:
    """Measure a picture's noise by channel, brightness and spatial frequency.

    Parameters
    ----------
    image, channel_axis
        As for `denoise_image`. Of a Dask array about a megapixel is read, spread over the whole picture or stack.

    Returns
    -------
    NoiseModel
        Its `sigma` is the overall level and its `map` the level at each pixel, in the image's units. A picture under
        about 20x20 pixels is too small to measure, and gives 0.

    Examples
    --------
    >>> noisy = np.random.default_rng(0).normal(100, 10, size=(256, 256))
    >>> round(estimate_noise(noisy).sigma)
    10
    """
    data = as_real(image, "image")
    planes = ImageLayout.of(data.shape, channel_axis).planes(data)
    return with_map(sample_noise(planes), planes)


def _top_k(
    data: Any,
    layout: ImageLayout,
    channel_axis: ChannelAxis,
    n_components: int | float | str,
    patch_size: int | None,
    workers: int | None,
    progress: Progress,
) -> Any:
    from denoise.textbook import TopK

    height, width = layout.planes(data).shape[-2:]
    size = min(DEFAULT_PATCH_SIZE, height, width) if patch_size is None else check_count(patch_size, "patch_size")
    if size > min(height, width):
        raise ValueError(
            f"patch_size={size} does not fit a {height}x{width} picture. Pass {min(height, width)} or less."
        )
    span = layout.per_axis(data.ndim, channels=None, stack=1, picture=(size, size))
    # Named outright, so that a block which happens to be 3 wide is not read as colour.
    extractor = PatchExtractor(size, channel_axis="auto" if layout.has_alpha else layout.channel_axis)
    return TopK(extractor, span).denoise(data, n_components, workers=workers, progress=progress)


def _adaptive(
    data: Any,
    layout: ImageLayout,
    sigma: float | NoiseModel | None,
    quality: Quality,
    strength: float,
    dtype: np.dtype,
    workers: int | None,
    progress: Progress,
) -> Any:
    planes = layout.planes(data)
    if isinstance(sigma, NoiseModel):
        if len(sigma.spectrum) != len(planes):
            raise ValueError(
                f"sigma describes {len(sigma.spectrum)} channel(s) and image has {len(planes)}. Measure a like picture."
            )
        sigma = replace(sigma, _cells=None)  # the map belongs to the picture that was measured
    elif sigma is not None:
        sigma = NoiseModel.white(check_amount(sigma, "sigma"), len(planes), colour=len(planes) == 3)
    if is_lazy(data):
        import dask

        denoiser = dask.delayed(_denoiser, pure=True, traverse=False)(sample_tiles(planes), sigma, strength, quality)
    else:
        denoiser = _denoiser(sample_tiles(planes), sigma, strength, quality)

    # The planes next to each other along the last stack axes are filtered together.
    depths: list[int] = []
    room = _DEEPEST_STACK
    for length in reversed(planes.shape[1:-2]):
        depths.insert(0, min(length, room))
        room //= depths[0]
    side = int(np.clip(np.sqrt(_BLOCK_VALUES / (len(planes) * prod(depths))), 8 * _MARGIN, _LONGEST_SIDE))
    block: list[int | None] = [*depths, side, side]
    if layout.channel_axis is not None:
        block.insert(layout.channel_axis, None)
    margin = layout.per_axis(data.ndim, channels=0, stack=0, picture=(_MARGIN, _MARGIN))
    return map_heavy_blocks(
        _denoise_block,
        data,
        layout,
        denoiser,
        dtype,
        block=block,
        margin=margin,
        dtype=dtype,
        workers=workers,
        progress=progress,
    )


def _denoiser(tiles: np.ndarray, noise: NoiseModel | None, strength: float, quality: Quality) -> BlockDenoiser:
    return BlockDenoiser(noise, strength, contrast_of(tiles), quality)


def _denoise_block(
    block: np.ndarray, layout: ImageLayout, denoiser: BlockDenoiser, dtype: np.dtype, *, workers: int, report: Report
) -> np.ndarray:
    result = block.astype(dtype)
    layout.planes(result)[...] = denoiser.denoise(layout.planes(block), dtype, workers, report)
    return result
