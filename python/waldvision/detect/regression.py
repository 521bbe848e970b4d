"""Learns to move a window's box onto the object, by gradient boosting with ferns."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from waldvision import _core
from waldvision.boost.source import Weighted
from waldvision.data.images import Pixels
from waldvision.detect.cascade import Fern
from waldvision.detect.windows import WindowSource

_SHRINKAGE = 0.4
#: Imaginary samples without error in each leaf, which keep rare leaves from guessing.
_PRIOR_SAMPLES = 20


def box_ferns(
    source: WindowSource, patches: Pixels, targets: NDArray[np.float64]
) -> Iterator[tuple[Fern, NDArray[np.int8]]]:
    """Yield ferns with their (4, leaves) outputs, for as long as an error is left.

    Each fern is the one that best tells the sign of the largest error, with samples weighted by
    its size. That is the classifier's own search. Its leaves then correct all four errors.
    """
    measure = source.tabulate(patches)
    errors = np.ascontiguousarray(targets.T) / _core.BOX_UNIT
    while len(patches):
        worst = errors[errors.var(axis=1).argmax()]
        worst = worst - worst.mean()
        sides = [np.flatnonzero(worst > 0), np.flatnonzero(worst < 0)]
        if not all(map(len, sides)):
            return
        fern = source.select(
            *(Weighted(patches, rows, worst[rows] / worst[rows].sum()) for rows in sides)
        )
        leaves = measure(fern).astype(np.intp)
        counts = np.bincount(leaves, minlength=source.bins) + _PRIOR_SAMPLES
        means = np.array([np.bincount(leaves, error, source.bins) for error in errors]) / counts
        outputs = np.rint(_SHRINKAGE * means).clip(-127, 127).astype(np.int8)
        errors -= outputs.take(leaves, axis=1)
        yield fern, outputs
