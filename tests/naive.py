"""The compiled kernels, restated in plain NumPy. Nothing here imports the package."""

import numpy as np


def matches(guide, y, x, size, search, count):
    """Return the corners of the `count` patches in the search window that are most like the one at (y, x)."""
    _, height, width = guide.shape
    top = min(max(y - search // 2, 0), height - size + 1 - search)
    left = min(max(x - search // 2, 0), width - size + 1 - search)
    corners = [(top + dy, left + dx) for dy in range(search) for dx in range(search)]
    distances = np.array([np.sum((patch(guide, corner, size) - patch(guide, (y, x), size)) ** 2) for corner in corners])
    # The kernel ranks on 11 bits of each distance, and then by position.
    ranked = distances.astype(np.float32).view(np.int32) >> 12
    return [corners[index] for index in np.argsort(ranked, kind="stable")[:count]]


def patch(planes, corner, size):
    return planes[:, corner[0] : corner[0] + size, corner[1] : corner[1] + size]


def removed_from_group(original, noisy, pilot, settings):
    """Return what a pass removes from one group. Each argument is (patches, values), with noise scaled to 1."""
    noise = max(1 - settings.spent * np.sqrt(np.mean((original - noisy)[:16] ** 2)), 0.05)
    source = pilot if settings.piloted else noisy
    rows, basis_rows = noisy - noisy.mean(axis=0), source - source.mean(axis=0)
    if settings.across:
        rows, basis_rows = rows.T, basis_rows.T
    variances, components = np.linalg.eigh(basis_rows.T @ basis_rows / len(rows))
    share = settings.ridge * noise**2 / (variances + settings.ridge * noise**2)
    if not settings.piloted:
        share = share + settings.square * (share**2 - share) + settings.cube * (share**3 - share)
    removed = settings.gain * (rows @ components * share) @ components.T

    mean, source_mean = (group.mean(axis=0).reshape(-1, settings.size**2) for group in (noisy, source))
    ridge = settings.flat * noise**2 / len(noisy)
    pattern = (mean - mean.mean(axis=1, keepdims=True)) * ridge / (ridge + source_mean.var(axis=1, keepdims=True))
    return (removed.T if settings.across else removed) + pattern.ravel()


def group_pass(original, noisy, pilot, guide, level, corners, settings, window):
    """Return the merged estimate of one pass over the reference patches at `corners`, taken in order."""
    size, used = settings.size, set()
    removed, weights = np.zeros(noisy.shape), np.full(noisy.shape, 1e-20)
    for corner in corners:
        if corner in used:
            continue
        members = matches(guide, *corner, size, settings.search, settings.n_patches)
        used.update(members)
        scale = patch(level, corner, size)
        groups = [
            np.array([(patch(planes, member, size) / scale).ravel() for member in members])
            for planes in (original, noisy, pilot)
        ]
        for member, row in zip(members, removed_from_group(*groups, settings), strict=True):
            patch(removed, member, size)[...] += row.reshape(scale.shape) * scale * np.outer(window, window)
            patch(weights, member, size)[...] += np.outer(window, window)
    return noisy - removed / weights


def next_planes(original, noisy, previous, merged, update):
    """Return the estimate, input, pilot and guide that follow a pass."""
    estimate = merged + update.blend * (previous - merged)
    noisy = estimate + update.keep * (noisy - estimate) + update.restore * (original - noisy)
    pilot = estimate + update.momentum * (estimate - previous)
    return estimate, noisy, pilot, pilot + update.mix * (noisy - pilot)
