"""Real AdaBoost (Schapire and Singer, 1999) for measurements that sort samples into bins."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float64]


def boosting_weights(margins: NDArray[Any], *, cap: float = np.inf) -> Weights:
    """Weights ``exp(-margin)`` that sum to 1, each cut at ``cap`` times their mean beforehand.

    The cap keeps a few wrongly labelled samples from taking over.

    >>> boosting_weights(np.log([1.0, 3.0]))
    array([0.75, 0.25])
    """
    weights: Weights = np.exp(margins.min() - margins, dtype=np.float64)
    np.minimum(weights, cap * weights.mean(), out=weights)
    weights /= weights.sum()
    return weights


def real_outputs(positive: Weights, negative: Weights, *, smoothing: float) -> Weights:
    """Half the log ratio of the classes' weights in each bin, kept finite by ``smoothing``."""
    return 0.5 * np.log((positive + smoothing) / (negative + smoothing))


def draw_by_weight(weights: Weights, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Sorted indices, each drawn in proportion to its weight, with the least possible variance.

    >>> draw_by_weight(np.array([0.5, 0.0, 0.25, 0.25]), 4, np.random.default_rng(0))
    array([0, 0, 2, 3])
    """
    totals = np.cumsum(weights)
    marks = (np.arange(count) + rng.random()) * (totals[-1] / count)
    return np.asarray(np.searchsorted(totals[:-1], marks, side="right"), np.int64)
