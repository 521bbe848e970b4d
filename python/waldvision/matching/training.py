"""Learns a verifier from labelled matches."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.arrays import Floats, as_finite
from waldvision.data.images import ImageLike, as_pixels
from waldvision.matching.matches import Matches
from waldvision.matching.verifier import STAGES, STATISTICS, UNIT, Verifier

#: Matches of each kind that a pair gives, so that no pair dominates.
_EACH = 150
_RATIO_COLUMNS = [1, 2]


def train_verifier(
    pairs: Iterable[tuple[ImageLike, ImageLike, Matches, ArrayLike]], *, seed: int = 0
) -> Verifier:
    """Learn from two images, their matches and which of those are right, for at least two pairs.

    Each pair's scores for the thresholds come from projections that were fitted without it.
    """
    rng, rows, labels, folds = np.random.default_rng(seed), [], [], []
    never = STAGES * [([0.0] * STATISTICS, -np.inf, np.inf)]
    for index, (image1, image2, given, truth) in enumerate(pairs):
        matches = Matches.of(*given)
        right = as_finite(truth, f"the labels of pair {index}", str(len(matches.x1))) > 0
        chosen = np.concatenate(
            [rng.permutation(np.flatnonzero(kind))[:_EACH] for kind in (right, ~right)]
        )
        table = _core.verify_matches(
            [as_pixels(image1), as_pixels(image2)], matches.select(chosen).table(), never, False
        )[0]
        usable = np.isfinite(table[:, 1])
        rows.append(table[usable, 3:].reshape(-1, STAGES, STATISTICS))
        labels.append(right[chosen][usable])
        folds.append(np.full(usable.sum(), index % 5))
    if len(rows) < 2 or len(np.unique(np.concatenate(labels))) < 2:
        raise ValueError("training needs at least two pairs, with both right and wrong matches")
    statistics, right, fold = map(np.concatenate, (rows, labels, folds))
    without = statistics.copy()
    without[..., _RATIO_COLUMNS] = 0
    weights, scores = [], np.zeros((2, len(right), STAGES))
    for kind, own in enumerate((without, statistics)):
        weights.append([_logistic(own[:, stage], right) for stage in range(STAGES)])
        for stage, part in np.ndindex(STAGES, 5):
            held = fold == part
            scores[kind, held, stage] = own[held, stage] @ _logistic(
                own[~held, stage], right[~held]
            )
    scores = (scores / UNIT).round()
    return Verifier(weights, scores[:, right], scores[:, ~right])


def _logistic(features: Floats, right: NDArray[Any]) -> Floats:
    """Newton's method with equal classes, so that a score is a log likelihood ratio."""
    shares = 1 / np.bincount(right, minlength=2)[right.astype(int)]
    weights, ridge = np.zeros(features.shape[1]), 1e-5
    for _ in range(25):
        chances = (1 + np.tanh(features @ weights / 2)) / 2
        curvature = (features.T * shares * chances * (1 - chances)) @ features + ridge * np.eye(
            len(weights)
        )
        weights += np.linalg.solve(
            curvature, features.T @ (shares * (right - chances)) - ridge * weights
        )
    return weights
