"""The compiled group filter: match patches, fit each group's principal components, shrink, and merge.

Planes are float32 of shape (channels, height, pitch), scaled so that the noise is 1 (times `level`, if given).
The pitch leaves room for vectors that run past a row's end. A patch's place is its top-left index in a flat plane.
"""

from typing import Any, NamedTuple

import numpy as np

from denoise.image.filter.compiling import inlined, is_cached, kernel
from denoise.image.filter.simd import (
    LANES,
    bits_below,
    count_bits,
    fma,
    full,
    lane,
    load,
    lowest_bit,
    multiply_tile,
    spread,
    store,
    store_keys,
    total,
    transpose_tile,
    with_lane,
)

RUN = 8  # floats moved at once between a plane and a group
_TAG_PITCH = 64  # a key's 12-bit tag is row * 64 + column within the search window
_LAST_KEY = 0x7FFFFFFF
_SPARE_MATCHES = 24  # how far a threshold may overshoot before the shortlist is ranked
_NOISE_PROBES = 16  # patches of a group on which the remaining noise is measured
# float32 inverts reliably while the ridge is at least this share of the trace.
_LEAST_RIDGE = np.float32(2e-5)


class Filter(NamedTuple):
    """How one pass filters its groups."""

    size: int  # patch side
    n_patches: int  # patches in a group, a multiple of 4
    search: int  # side of the search window, a multiple of 16 up to 64
    across: bool  # PCA with the patches as features, instead of the pixels
    piloted: bool  # components come from the pilot, instead of the noisy patches
    ridge: float  # the variance, in units of the noise's, at which a component is halved
    gain: float  # scales what is removed
    square: float  # an unpiloted pass removes the share m + square * (m^2 - m) + cube * (m^3 - m)
    cube: float  # of a component of which Wiener shrinkage removes m
    spent: float  # how far the noise has fallen for each unit that earlier passes took from the group
    flat: float  # the ridge for the pattern of the group's mean patch


class Update(NamedTuple):
    """How a pass's result sets up the next pass."""

    blend: float  # share of the previous estimate in the new one
    keep: float  # share of what this pass removed that the next input keeps
    restore: float  # share of what earlier passes removed that it gets back
    momentum: float  # how far the pilot runs ahead of the estimate
    mix: float  # share of the input in the picture on which patches are matched


class Planes(NamedTuple):
    """The pictures that passes work on."""

    original: np.ndarray
    level: np.ndarray  # noise level of each sample; no channels where it is 1 throughout
    noisy: np.ndarray
    estimate: np.ndarray
    pilot: np.ndarray
    guide: np.ndarray  # may have fewer channels
    removed: np.ndarray  # windowed sum over all patches


@kernel
def _aligned(n_rows: int, n_columns: int) -> np.ndarray:
    """Return zeros whose rows start on cache lines."""
    width = (n_columns + 15) // 16 * 16
    buffer = np.zeros(n_rows * width + 16, np.float32)
    first = (16 - np.int64(buffer.ctypes.data) // 4 % 16) % 16
    return buffer[first : first + n_rows * width].reshape((n_rows, width))


@kernel
def _distances(guide: np.ndarray, y: int, x: int, top: int, left: int, size: int, search: int, keys: Any) -> None:
    """Key every patch in the window by its squared distance from the one at (y, x), eight rows of them at once."""
    for row in range(0, search, 8):
        for column in range(0, search, LANES):
            # Starting above zero keeps exact copies behind the reference itself.
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = full(1e-6, LANES)
            first = top + row
            for channel in range(len(guide)):
                for dx in range(size):
                    at = left + column + dx
                    v0, v1 = load(guide, (channel, first, at), LANES), load(guide, (channel, first + 1, at), LANES)
                    v2, v3 = load(guide, (channel, first + 2, at), LANES), load(guide, (channel, first + 3, at), LANES)
                    v4, v5 = load(guide, (channel, first + 4, at), LANES), load(guide, (channel, first + 5, at), LANES)
                    v6 = load(guide, (channel, first + 6, at), LANES)
                    for dy in range(size):
                        v7 = load(guide, (channel, first + 7 + dy, at), LANES)
                        pixel = spread(guide, (channel, y + dy, x + dx), LANES)
                        s0, s1 = _add_square(s0, v0 - pixel), _add_square(s1, v1 - pixel)
                        s2, s3 = _add_square(s2, v2 - pixel), _add_square(s3, v3 - pixel)
                        s4, s5 = _add_square(s4, v4 - pixel), _add_square(s5, v5 - pixel)
                        s6, s7 = _add_square(s6, v6 - pixel), _add_square(s7, v7 - pixel)
                        v0, v1, v2, v3, v4, v5, v6 = v1, v2, v3, v4, v5, v6, v7
            for below, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                store_keys(keys, (row + below) * search + column, sums, (row + below) * _TAG_PITCH + column)
    keys[(y - top) * search + x - left] = (y - top) * _TAG_PITCH + x - left


@inlined
def _add_square(sums: Any, vector: Any) -> Any:
    return fma(vector, vector, sums)


@inlined
def _count_below(keys: np.ndarray, n_keys: int, limit: int) -> int:
    count = 0
    for start in range(0, n_keys, 64):
        count += count_bits(bits_below(keys, start, limit))
    return count


@kernel
def _select(keys: np.ndarray, count: int, limit: int, shortlist: np.ndarray, tags: np.ndarray) -> int:
    """Put the tags of the `count` smallest keys in order. Return the threshold, a good start for the next group."""
    low, high, step = 0, _LAST_KEY, 1 << 22
    while True:  # keys are distinct, so some threshold fits
        found = _count_below(keys, len(keys), limit)
        if found < count:
            low = limit
        elif found > count + _SPARE_MATCHES:
            high = limit
        else:
            break
        limit = min(max((low + high + 1) >> 1, limit - step), limit + step)
        step = min(2 * step, 1 << 31)
    found = 0
    for start in range(0, len(keys), 64):
        bits = bits_below(keys, start, limit)
        while bits:
            shortlist[found] = keys[start + lowest_bit(bits)]
            found += 1
            bits &= bits - 1
    for index in range(found, found + 64):
        shortlist[index] = _LAST_KEY
    for index in range(found):
        tags[_count_below(shortlist, found, shortlist[index])] = shortlist[index] & 0xFFF
    return limit


@kernel
def _gather(flat: np.ndarray, places: np.ndarray, count: int, runs: np.ndarray, rows: np.ndarray) -> None:
    """Copy patches to rows. What a run copies past a patch's edge, the next run overwrites."""
    for row in range(count):
        place = places[row]
        for run in range(len(runs)):
            store(rows, (row, runs[run, 1]), load(flat, place + runs[run, 0], RUN))


@kernel
def _standardise(rows: np.ndarray, count: int, n_values: int, scale: np.ndarray, mean: np.ndarray) -> None:
    """Centre and scale the columns, and keep their scaled mean."""
    for column in range(0, n_values, LANES):
        centre = full(0, LANES)
        for row in range(count):
            centre = centre + load(rows, (row, column), LANES)
        centre, factor = centre * full(1 / count, LANES), load(scale, column, LANES)
        store(mean, column, centre * factor)
        for row in range(count):
            store(rows, (row, column), (load(rows, (row, column), LANES) - centre) * factor)


@kernel
def _multiply(left: Any, right: Any, out: Any, n_rows: int, depth: int, n_columns: int, add: bool) -> None:
    """Write left @ right to `out`, or add it, in the widest tiles that fit the registers."""
    column = 0
    while column < n_columns:
        rest = (n_columns - column + LANES - 1) // LANES
        vectors = 2 if rest == 4 else min(rest, 3)
        for row in range(0, n_rows, 4):
            if vectors == 3:
                multiply_tile(left, right, out, (row, column), depth, add, 3)
            elif vectors == 2:
                multiply_tile(left, right, out, (row, column), depth, add, 2)
            else:
                multiply_tile(left, right, out, (row, column), depth, add, 1)
        column += vectors * LANES


@inlined
def _eliminate(pivot: Any, a: Any, b: Any, c: Any, index: int) -> tuple[Any, Any, Any, Any]:
    """One Gauss-Jordan step on a 4x4 matrix held as four vectors."""
    pivot = with_lane(pivot, index, 1) / full(lane(pivot, index), 4)
    return (
        pivot,
        with_lane(a, index, 0) - full(lane(a, index), 4) * pivot,
        with_lane(b, index, 0) - full(lane(b, index), 4) * pivot,
        with_lane(c, index, 0) - full(lane(c, index), 4) * pivot,
    )


@kernel
def _invert(matrix: np.ndarray, size: int, factors: np.ndarray, pivots: np.ndarray) -> None:
    """Invert a positive definite matrix in place by Gauss-Jordan, four pivots a sweep so that sweeps are products."""
    zero = full(0, 4)
    for k in range(0, size, 4):
        a, b = load(matrix, (k, k), 4), load(matrix, (k + 1, k), 4)
        c, d = load(matrix, (k + 2, k), 4), load(matrix, (k + 3, k), 4)
        for row in range(size):
            store(factors, (row, 0), zero - load(matrix, (row, k), 4))
            store(matrix, (row, k), zero)
        for row in range(k, k + 4):
            matrix[row, row] = 1
            store(factors, (row, 0), zero)
        a, b, c, d = _eliminate(a, b, c, d, 0)
        b, a, c, d = _eliminate(b, a, c, d, 1)
        c, a, b, d = _eliminate(c, a, b, d, 2)
        d, a, b, c = _eliminate(d, a, b, c, 3)
        for column in range(0, size, LANES):
            r0, r1 = load(matrix, (k, column), LANES), load(matrix, (k + 1, column), LANES)
            r2, r3 = load(matrix, (k + 2, column), LANES), load(matrix, (k + 3, column), LANES)
            for row, weights in enumerate((a, b, c, d)):
                upper = fma(full(lane(weights, 0), LANES), r0, full(lane(weights, 1), LANES) * r1)
                solved = upper + fma(full(lane(weights, 2), LANES), r2, full(lane(weights, 3), LANES) * r3)
                store(pivots, (row, column), solved)
                store(matrix, (k + row, column), solved)
        _multiply(factors, pivots, matrix, size, np.int64(4), size, np.bool_(True))


@kernel
def _sharpen(inverse: Any, size: int, ridge: float, settings: Filter, spare: Any, out: Any) -> None:
    """Turn Wiener shrinkage into a steeper rule, as a polynomial of the matrix, which keeps its eigenvectors."""
    factor = full(ridge * ridge * settings.cube, LANES)
    for row in range(size):
        for column in range(0, size, LANES):
            store(out, (row, column), load(inverse, (row, column), LANES) * factor)
    for row in range(size):
        out[row, row] += ridge * settings.square
    _multiply(inverse, out, spare, size, size, size, np.bool_(False))
    for row in range(size):
        spare[row, row] += 1 - settings.square - settings.cube
    _multiply(inverse, spare, out, size, size, size, np.bool_(False))


@kernel
def _rms_difference(left: np.ndarray, right: np.ndarray, count: int, n_values: int, scale: np.ndarray) -> float:
    sums = full(0, LANES)
    for column in range(0, n_values, LANES):
        factor = load(scale, column, LANES)
        for row in range(count):
            sums = _add_square(sums, (load(left, (row, column), LANES) - load(right, (row, column), LANES)) * factor)
    return np.sqrt(total(sums) / (count * n_values))


@kernel
def _mean_noise(mean: np.ndarray, pilot_mean: np.ndarray, n_values: int, area: int, ridge: float) -> None:
    """Replace the mean patch by the part of its pattern to remove: all of it in a flat area, none on an edge."""
    for first in range(0, n_values, area):
        noisy, pilot = mean[first : first + area], pilot_mean[first : first + area]
        level = pilot_level = energy = np.float32(0)
        for index in range(area):
            level += noisy[index]
            pilot_level += pilot[index]
        level, pilot_level = level / np.float32(area), pilot_level / np.float32(area)
        for index in range(area):
            energy += (pilot[index] - pilot_level) ** 2
        share = np.float32(ridge * area / (ridge * area + energy + 1e-30))
        for index in range(area):
            noisy[index] = (noisy[index] - level) * share


@kernel
def _scatter(rows: Any, places: Any, count: int, runs: Any, windows: Any, removed: Any, uses: Any) -> None:
    for row in range(count):
        place = places[row]
        uses[place] += 1
        for run in range(len(runs)):
            at = place + runs[run, 0]
            values, window = load(rows, (row, runs[run, 1]), RUN), load(windows, (run, 0), RUN)
            store(removed, at, fma(values, window, load(removed, at, RUN)))


@kernel
def filter_groups(
    planes: Planes, width: int, ys: Any, xs: Any, settings: Filter, runs: Any, windows: Any, uses: np.ndarray
) -> None:
    """Filter the group of each reference patch on the grid `ys` x `xs` that no earlier group has used.

    With G the Gram matrix of the centred pilot, ridge * inverse(G + ridge) is the share of each principal component
    that Wiener shrinkage removes, so no eigendecomposition is needed. `runs` lists (offset in the planes, offset in
    a row) for the pieces of a patch, and `windows` their merge weights. `uses` counts the groups of each patch.
    """
    n_channels, height, pitch = planes.noisy.shape
    size, count, search = settings.size, settings.n_patches, settings.search
    n_values = n_channels * size * size
    n_features, n_rows = (count, n_values) if settings.across else ((n_values + 3) // 4 * 4, count)
    tall, wide = count + 15, n_values + 16
    group, pilot_group, result = _aligned(tall, wide), _aligned(tall, wide), _aligned(tall, wide)
    transposed, gram = _aligned(wide, count), _aligned(n_features, n_features)
    spare, steeper = _aligned(n_features, n_features), _aligned(n_features, n_features)
    factors, pivots, vectors = (
        _aligned(n_features, np.int64(4)),
        _aligned(np.int64(4), n_features),
        _aligned(tall, wide),
    )
    scale, unscale, mean, pilot_mean = vectors[0], vectors[1], vectors[2], vectors[3]
    for index in range(n_values):
        scale[index] = unscale[index] = 1
    keys, shortlist = np.empty(search * search, np.int32), np.empty(count + _SPARE_MATCHES + 64, np.int32)
    tags, places = np.empty(len(shortlist), np.int32), np.empty(count, np.int64)
    original, noisy, pilot = planes.original.reshape(-1), planes.noisy.reshape(-1), planes.pilot.reshape(-1)
    level, removed = planes.level.reshape(-1), planes.removed.reshape(-1)
    source, source_mean = (pilot_group, pilot_mean) if settings.piloted else (group, mean)
    shrinker = gram if settings.piloted else steeper
    limit, fresh = np.int64(0x44000000), np.bool_(False)
    for x in xs:  # column by column, so that the rows in use stay in the cache
        for y in ys:
            if uses[y * pitch + x]:
                continue
            top = min(max(y - search // 2, 0), height - size + 1 - search)
            left = min(max(x - search // 2, 0), width - size + 1 - search)
            _distances(planes.guide, y, x, top, left, size, search, keys)
            limit = _select(keys, count, limit, shortlist, tags)
            for row in range(count):
                places[row] = (top + tags[row] // _TAG_PITCH) * pitch + left + tags[row] % _TAG_PITCH

            if len(level):
                _gather(level, places, np.int64(1), runs, result)
                for index in range(n_values):
                    unscale[index], scale[index] = result[0, index], np.float32(1) / result[0, index]
            _gather(noisy, places, count, runs, group)
            noise = 1.0
            if settings.spent:
                probes = min(count, _NOISE_PROBES)
                _gather(original, places, probes, runs, result)
                noise = max(1 - settings.spent * _rms_difference(result, group, probes, n_values, scale), 0.05)
            _standardise(group, count, n_values, scale, mean)
            if settings.piloted:
                _gather(pilot, places, count, runs, pilot_group)
                _standardise(pilot_group, count, n_values, scale, pilot_mean)

            for row in range(0, count, LANES):
                for column in range(0, n_values, LANES):
                    transpose_tile(source, (row, column), transposed, (column, row))
            if settings.across:
                _multiply(source, transposed, gram, n_features, n_rows, n_features, fresh)
            else:
                _multiply(transposed, source, gram, n_features, n_rows, n_features, fresh)
            ridge, trace = settings.ridge * n_rows * noise * noise, np.float32(0)
            for index in range(n_features):
                trace += gram[index, index]
            safe_ridge = max(np.float32(ridge), _LEAST_RIDGE * trace)
            for index in range(n_features):
                gram[index, index] += safe_ridge
            _invert(gram, n_features, factors, pivots)
            if not settings.piloted:
                _sharpen(gram, n_features, ridge, settings, spare, steeper)
            if settings.across:
                _multiply(shrinker, group, result, count, count, n_values, fresh)
            else:
                _multiply(group, shrinker, result, count, n_values, n_values, fresh)

            _mean_noise(mean, source_mean, n_values, size * size, settings.flat * noise * noise / count)
            gain = full(ridge * settings.gain, LANES)
            for column in range(0, n_values, LANES):
                shared, factor = load(mean, column, LANES), load(unscale, column, LANES)
                for row in range(count):
                    store(result, (row, column), fma(load(result, (row, column), LANES), gain, shared) * factor)
            _scatter(result, places, count, runs, windows, removed, uses)


@kernel
def update_rows(planes: Planes, width: int, start: int, stop: int, update: Update, window: Any, uses: Any) -> None:
    """Turn the merged groups into the new estimate, and set up input, pilot and guide for the next pass."""
    blend, keep, restore = np.float32(update.blend), np.float32(update.keep), np.float32(update.restore)
    momentum, mix = np.float32(update.momentum), np.float32(update.mix)
    size, pitch = len(window), planes.noisy.shape[2]
    column_sums = np.empty(size + pitch, np.float32)
    shifted = column_sums[size:]
    for y in range(start, stop):
        # The total merge weight is the count of uses, convolved with the window.
        for x in range(len(column_sums)):
            column_sums[x] = 0
        for dy in range(min(size, y + 1)):
            counts, weight = uses[(y - dy) * pitch :], window[dy]
            for x in range(width):
                shifted[x] += weight * np.float32(counts[x])
        for x in range(0, width, LANES):
            weights = full(1e-20, LANES)
            for dx in range(size):
                weights = fma(spread(window, dx, LANES), load(column_sums, size + x - dx, LANES), weights)
            for channel in range(len(planes.noisy)):
                at = (channel, y, x)
                noisy, previous = load(planes.noisy, at, LANES), load(planes.estimate, at, LANES)
                estimate = noisy - load(planes.removed, at, LANES) / weights
                estimate = fma(full(blend, LANES), previous - estimate, estimate)
                returned = fma(full(restore, LANES), load(planes.original, at, LANES) - noisy, estimate)
                noisy = fma(full(keep, LANES), noisy - estimate, returned)
                pilot = fma(full(momentum, LANES), estimate - previous, estimate)
                store(planes.removed, at, full(0, LANES))
                store(planes.estimate, at, estimate)
                store(planes.noisy, at, noisy)
                store(planes.pilot, at, pilot)
                if channel < len(planes.guide):
                    store(planes.guide, at, fma(full(mix, LANES), noisy - pilot, pilot))


def is_compiled() -> bool:
    """Say whether the kernels are loaded or cached on disk, so that the next call starts at once."""
    return is_cached(filter_groups) and is_cached(update_rows)
