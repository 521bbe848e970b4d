"""AdaBoost tells a Gaussian from a ring around it with straight cuts. The Bayes error is 0.055.

python examples/gaussian_and_ring.py ring.png
"""

import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from waldvision.estimators import AdaBoostClassifier

ANGLES = np.linspace(0, np.pi, 18, endpoint=False)
#: A stump on a projection is a straight cut in the plane.
DIRECTIONS = np.array([np.cos(ANGLES), np.sin(ANGLES)])


def sample(count: int, seed: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    ring = rng.normal(4, 1, count) * np.exp(2j * np.pi * rng.random(count))
    return np.r_[rng.normal(size=(count, 2)), np.c_[ring.real, ring.imag]], np.repeat([1, 0], count)


points, labels = sample(2000, 0)
model = AdaBoostClassifier(40, algorithm="discrete").fit(points @ DIRECTIONS, labels)
fresh, truth = sample(20_000, 1)
errors = [
    np.mean((scores > 0) != truth) for scores in model.staged_decision_function(fresh @ DIRECTIONS)
]
print(f"error {errors[-1]:.3f}")

plane, curves = Figure((9, 4), layout="constrained").subplots(1, 2)
grid = np.mgrid[-7:7:200j, -7:7:200j]
plane.scatter(*points[::4].T, c=labels[::4], s=4, cmap="coolwarm")
plane.contour(
    *grid,
    model.decision_function(grid.reshape(2, -1).T @ DIRECTIONS).reshape(200, 200),
    [0],
    colors="k",
)
curves.plot(range(1, 41), model.error_bounds_, label="bound on the training error")
curves.plot(range(1, 41), errors, label="test error")
curves.set(xlabel="round", ylim=(0, 1))
curves.legend()
plane.figure.savefig(sys.argv[1], dpi=80)
