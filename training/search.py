"""A least-squares search for a denoiser's settings."""

from collections.abc import Callable, Iterable

import numpy as np

Errors = list[np.ndarray]


def mean_decibels(errors: Errors) -> float:
    """Return the mean PSNR of errors on a 0-255 scale."""
    score = np.mean([10 * np.log10(255**2 / np.mean(np.square(error))) for error in errors])
    return float(score) if np.isfinite(score) else -np.inf


def slope(errors_at: Callable[[np.ndarray], Errors], position: np.ndarray, setting: int) -> Errors:
    """Return how the errors change over one step. A one-sided difference would be biased by changed matches."""
    half = np.eye(len(position))[setting] / 2
    return [up - down for up, down in zip(errors_at(position + half), errors_at(position - half), strict=True)]


def gauss_newton(
    errors_at: Callable[[np.ndarray], Errors],
    n_settings: int,
    rounds: int,
    slopes_at: Callable[[np.ndarray], Iterable[Errors]] | None = None,
) -> np.ndarray:
    """Return the move, in steps of each setting, that raises the mean PSNR most.

    Each run yields a whole picture of errors, so one round of finite differences also gives the curvature, and a
    handful of rounds settles dozens of coupled settings. `slopes_at` may know a quicker way to every `slope`.
    """
    position = np.zeros(n_settings)
    errors = errors_at(position)
    for _ in range(rounds):
        weights = [1 / np.linalg.norm(error) for error in errors]

        def joined(parts: Errors, weights: list = weights) -> np.ndarray:
            return np.concatenate([part.ravel() * weight for part, weight in zip(parts, weights, strict=True)])

        each = slopes_at(position) if slopes_at else (slope(errors_at, position, n) for n in range(n_settings))
        slopes = np.array([joined(parts) for parts in each])
        curvature, gradient = (slopes @ slopes.T).astype(float), slopes @ joined(errors)
        trials = [(position, errors)]
        for damping, length in ((1e-4, 0.4), (1e-4, 1), (1e-4, 2), (1e-4, 3.5), (1e-3, 2), (1e-3, 5)):
            step = np.linalg.solve(curvature + np.eye(n_settings) * damping * len(errors), gradient)
            moved = position - np.clip(length * step, -4, 4)
            trials.append((moved, errors_at(moved)))
        position, errors = max(trials, key=lambda trial: mean_decibels(trial[1]))
        if errors is trials[0][1]:
            break
    return position
