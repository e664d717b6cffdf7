"""PCA by hand, one step at a time, and the same through PCAProjector: on iris, then on a noisy line."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

from denoise import PCAProjector, snr

iris = load_iris()

# 1. Centre each column. (Standardising as well would give the four measurements equal say.)
mean = iris.data.mean(axis=0)
centred = iris.data - mean

# 2. The covariance says how the columns vary together.
covariance = centred.T @ centred / (len(centred) - 1)

# 3. Its eigenvectors are the components and its eigenvalues their variances. Put the largest first.
variances, vectors = np.linalg.eigh(covariance)
variances, components = variances[::-1], vectors.T[::-1]
print("Cumulative explained variance:", np.cumsum(variances) / variances.sum())

# 4. The scores are each row's coordinates along the top two components.
scores = centred @ components[:2].T

# 5. Rebuilding the rows from those scores drops whatever lay along the other two.
rebuilt = scores @ components[:2] + mean
projector = PCAProjector(2).fit(iris.data)
print("PCAProjector agrees:", np.allclose(projector.inverse_transform(projector.transform(iris.data)), rebuilt))

# Points on y = 2x need one component, and noise spreads over two. Keeping one halves the noise power: 3 dB.
rng = np.random.default_rng(0)
x = rng.uniform(-2, 2, 200)
line = np.column_stack([x, 2 * x])
noisy = line + rng.normal(0, 0.4, line.shape)
projector = PCAProjector(1).fit(noisy)
cleaned = projector.reconstruct(noisy)
run, rise = projector.components_[0]
print(f"Slope {rise / run:.2f}; SNR {snr(line, noisy):.1f} dB -> {snr(line, cleaned):.1f} dB")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
for species, name in enumerate(iris.target_names):
    left.scatter(*scores[iris.target == species].T, s=14, label=name)
left.set(title="Iris in its top two components", xlabel="score 1", ylabel="score 2")
right.plot([noisy[:, 0], cleaned[:, 0]], [noisy[:, 1], cleaned[:, 1]], color="0.85", linewidth=0.7, zorder=0)
right.scatter(*noisy.T, s=8, color="0.5", label="noisy")
right.scatter(*cleaned.T, s=8, label="k = 1")
right.set(title="y = 2x + noise, projected on one component", xlabel="x", ylabel="y")
right.axis("equal")
left.legend()
right.legend()
figure.savefig("pca_step_by_step.png", dpi=120)
print("Wrote pca_step_by_step.png")
