"""Wald's test tells a coin that gives 70% heads from one that gives 30%.

python examples/sequential_decisions.py decisions.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import waldvision as wv

test, rng = wv.SPRT.bernoulli(positive=0.7, negative=0.3), np.random.default_rng(0)
print(f"mean length {test.run(rng.random((20_000, 200)) < 0.7).steps.mean():.1f}")

axes = Figure((7, 3.5), layout="constrained").subplots()
for rate, color in 12 * [(0.7, "C3"), (0.3, "C0")]:
    test.reset()
    path = [0.0]
    while not test.decision:
        test.update(rng.random() < rate)
        path.append(test.log_ratio)
    axes.plot(np.add(path, rng.normal(0, 0.05)), ".-", color=color, alpha=0.6, markevery=[-1])
for threshold in (test.reject, test.accept):
    axes.axhline(threshold, color="k", linestyle="--")
axes.set(xlabel="throws", ylabel="log likelihood ratio")
axes.figure.savefig(sys.argv[1], dpi=90)
