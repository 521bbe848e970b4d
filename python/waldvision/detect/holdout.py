"""Sets images aside, and finds a default threshold on them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from waldvision.data.dataset import Sample
from waldvision.metrics import Evaluation

#: The share of each class's objects that is held out, until they number this many.
_SHARE, _ENOUGH = 0.2, 400


def without_test(samples: Sequence[Sample]) -> list[Sample]:
    """Leave out a test split, unless it is all there is."""
    others = [sample for sample in samples if sample.split != "test"]
    return others if any(len(sample.boxes) for sample in others) else list(samples)


def hold_out(
    samples: Sequence[Sample], counts: NDArray[np.int64], seed: int
) -> tuple[list[Sample], list[Sample]]:
    """Training and held-out images. ``counts`` has each image's number of objects of each class.

    A validation split is held out whole, and topped up if it is small.
    """
    splits = np.array([sample.split for sample in samples])
    held = splits == "val"
    if not counts[~held].any(0).all():
        held[:] = False
    order = np.random.default_rng(seed).permutation(len(samples))
    # Images without objects are a class of their own, so that each side gets background.
    columns = np.c_[counts, counts.sum(1) == 0]
    totals = columns.sum(0)
    for column in np.argsort(totals, kind="stable"):
        wanted = min(_SHARE * totals[column], _ENOUGH)
        have, left = columns[held, column].sum(), columns[~held].sum(0)
        for index in order[(columns[order, column] > 0) & ~held[order]]:
            if have >= wanted:
                break
            # No class loses most of its training objects to one crowded image.
            after = left - columns[index]
            if ((after > 0) | (left == 0)).all() and (
                have == 0 or 2 * after[column] >= totals[column]
            ):
                held[index], have, left = True, have + columns[index, column], after
    training, held_out = (
        [samples[i] for i in np.flatnonzero(side).tolist()] for side in (~held, held)
    )
    return training, held_out


def best_threshold(evaluation: Evaluation, otherwise: float) -> float:
    """Halfway between the last detection that the best F1 keeps and the next one."""
    matched, scores = evaluation.detections.matched, evaluation.scores
    if not matched.any():
        return otherwise
    f1 = np.cumsum(matched) / (np.arange(1, len(matched) + 1) + len(evaluation.objects))
    last = len(f1) - 1 - f1[::-1].argmax()
    below = scores[last + 1] if last + 1 < len(scores) else min(scores[last] - 1, 0)
    return round(float(scores[last] + below) / 2 - 0.001, 3)
