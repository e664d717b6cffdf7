"""Train the noise meter on simulated pictures, and write denoise/image/noise/meter.npz.

    python -m training.meter [--steps 32000] [--pictures 120000] [--cache FOLDER]

It needs the extra `training`, and the clean photos in DENOISE_DATA/scenes. It never sees real noise.
"""

import argparse
import pickle
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from denoise.blas import single_threaded_blas
from denoise.image.noise import network
from denoise.image.noise.cells import CELL, N_OCTAVES, Cells, cells_of

from .simulation import example

WEIGHTS = Path(network.__file__).with_name("meter.npz")
WIDTH, TOLD, N_STATISTICS = 96, 64, 49
LAYERS = {"filters 0": (48, 40), "filters 1": (48, 32), "filters 2": (48, 32), "squares 4": (40, 32)}
LAYERS |= {"squares 8": (4 * 32 + 32, 64), "cell": (2 * 64 + 32 + N_STATISTICS, WIDTH)}
for number in range(network.N_ROUNDS):
    LAYERS[f"tell {number}"] = WIDTH, network.N_HEADS + TOLD
    LAYERS[f"hear {number}"] = 2 * WIDTH + TOLD, 128
    LAYERS[f"update {number}"] = 128, WIDTH
LAYERS["head"] = WIDTH, 5 * 3 * N_OCTAVES + len(network.TRAITS)
BATCH_PIXELS = 16 * 128**2
N_CHECKED = 3000


def simulated(count, seed, cache):
    """Return examples by their shape. One in six is large enough to hold several surfaces."""
    path = cache and cache / f"{count}-{seed}.pickle"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    groups = defaultdict(list)
    with ProcessPoolExecutor(2) as pool:
        sides = [256 if index % 6 == 0 else 128 for index in range(count)]
        for each in pool.map(example, [[seed, index] for index in range(count)], sides, chunksize=100):
            groups[each[0].shape].append(each)
    if path:
        with path.open("wb") as file:
            pickle.dump(list(groups.values()), file)
    return list(groups.values())


def batch(group, rng):
    """Draw examples of one shape, turned and sometimes cut small. Return their cells, levels and traits."""
    cells = group[0][0].shape[-1] // CELL
    rows, columns = rng.integers(2, cells + 1, 2) if rng.random() < 0.15 else (cells, cells)
    chosen = rng.integers(len(group), size=BATCH_PIXELS // (cells * CELL) ** 2)
    pictures, levels, traits = zip(*(group[index] for index in chosen), strict=True)
    down, across = rng.choice([1, -1], 2)
    pictures = np.array([x[:, : rows * CELL, : columns * CELL][:, ::down, ::across] for x in pictures], np.float32)
    levels = np.array(levels)[:, :rows, :columns][:, ::down, ::across]
    if rng.random() < 0.5:
        pictures, levels = pictures.swapaxes(2, 3).copy(), levels.swapaxes(1, 2)
    coefficients, *rest = cells_of(pictures)
    cells = Cells(list(map(torch.from_numpy, coefficients)), *map(torch.from_numpy, rest))
    return cells, torch.from_numpy(levels.reshape(*levels.shape[:3], -1).copy()) / cells.unit, torch.tensor(traits)


def losses(weights, cells, levels, traits):
    """Return the loss of the levels, of their last few percent, and of the traits."""
    logs, odds = network.read_noise(weights, cells, torch)
    miss = torch.log(levels + cells.floor) - logs[..., : levels.shape[-1]]
    # A likelihood, under which a doubtful level is the mean of its possibilities. An absolute error would choose
    # the likeliest, and call every doubtful picture clean.
    capped = miss.clamp(max=3)
    likelihood = torch.exp(capped) * (1 + miss - capped) - miss - 1
    present = (levels[..., :2].mean(dim=-1, keepdim=True) > 0.3 * cells.floor).float()
    truth = torch.cat([present, traits[:, None, None, 1:].expand(*present.shape[:3], -1)], dim=-1)
    counted = torch.cat([2 * torch.ones_like(present), present.expand_as(truth[..., 1:])], dim=-1)
    return torch.stack([likelihood.mean(), torch.sqrt(miss**2 + 1e-4).mean(), cross_entropy(odds, truth, counted)])


def initial_weights():
    torch.manual_seed(0)
    weights = {}
    for name, shape in LAYERS.items():
        size = 0.05 if name == "head" else 0.3 if name.startswith(("update", "tell")) else 1.2
        weights[name] = torch.randn(shape) * size / shape[0] ** 0.5
        weights[f"{name} bias"] = torch.zeros(shape[1])
    return {name: values.requires_grad_() for name, values in weights.items()}


def draw(groups, rng):
    """Choose a shape by its share of all pixels."""
    pixels = np.array([len(group) * group[0][0][0].size for group in groups], float)
    return batch(groups[rng.choice(len(groups), p=pixels / pixels.sum())], rng)


def train(weights, groups, unseen, steps, output):
    parameters = list(weights.values())
    hidden = [weights[name] for name in LAYERS if name != "head"]
    others = [each for each in parameters if all(each is not matrix for matrix in hidden)]
    optimisers = [
        torch.optim.Muon(hidden, 3e-3, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 2e-3, betas=(0.9, 0.99), weight_decay=0),
    ]
    rates = [torch.optim.lr_scheduler.LambdaLR(x, lambda n: min((n + 1) / 200, 1 - n / steps)) for x in optimisers]

    def gradient(seed):
        loss = losses(weights, *draw(groups, np.random.default_rng(seed))) @ torch.tensor([1, 0.3, 0.3])
        return torch.autograd.grad(loss, parameters)

    started = time.time()
    with ThreadPoolExecutor(2) as pool:
        for step in range(steps):
            parts = pool.map(gradient, [[step, part] for part in range(4)])
            for parameter, *gradients in zip(parameters, *parts, strict=True):
                parameter.grad = sum(gradients)
            torch.nn.utils.clip_grad_norm_(parameters, 4)
            for each in (*optimisers, *rates):
                each.step()
            if (step + 1) % (steps // 20) == 0:
                with torch.no_grad():
                    scores = [
                        sum(losses(weights, *draw(data, np.random.default_rng(n))) for n in range(200)).numpy() / 200
                        for data in (groups, unseen)
                    ]
                print(
                    f"step {step + 1}, {time.time() - started:.0f} s: seen, unseen {np.array(scores).round(3).ravel()}"
                )
                np.savez_compressed(output, **{name: x.detach().numpy().astype("f2") for name, x in weights.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=32_000)
    parser.add_argument("--pictures", type=int, default=120_000)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the simulated pictures")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    groups, unseen = simulated(options.pictures, 0, options.cache), simulated(N_CHECKED, 1, options.cache)
    torch.set_num_threads(1)
    train(initial_weights(), groups, unseen, options.steps, options.output)


if __name__ == "__main__":
    with single_threaded_blas():
        main()
