"""Arithmetic on (N, 4) arrays of half-open boxes: left, top, right, bottom."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Boxes: TypeAlias = NDArray[np.float64]


def sides(boxes: Boxes) -> NDArray[np.float64]:
    """Widths and heights."""
    return boxes[:, 2:] - boxes[:, :2]


def middles(boxes: Boxes) -> NDArray[np.float64]:
    """The means of opposite edges."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def areas(boxes: Boxes) -> NDArray[np.float64]:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def around(middles: NDArray[np.float64], sides: NDArray[np.float64]) -> Boxes:
    return np.ascontiguousarray(np.hstack([middles - sides / 2, middles + sides / 2]))


def shared_areas(a: Boxes, b: Boxes) -> NDArray[np.float64]:
    """For each of ``a``, a row with the area that it shares with each of ``b``."""
    inner = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    np.maximum(inner, 0, out=inner)
    return np.asarray(inner[..., 0] * inner[..., 1])


def overlaps(a: Boxes, b: Boxes) -> NDArray[np.float64]:
    """Intersection over union, with a row for each of ``a``.

    >>> overlaps(np.array([[0.0, 0, 2, 2]]), np.array([[1.0, 0, 2, 2], [2, 2, 3, 3]]))
    array([[0.5, 0. ]])
    """
    shared = shared_areas(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, np.finfo(float).tiny)


def suppress(boxes: Boxes, scores: NDArray[np.float64], overlap: float, most: int) -> list[int]:
    """Up to ``most`` boxes, best first, without those that overlap or lie in a better one."""
    left, kept = np.argsort(-scores, kind="stable"), list[int]()
    while len(left) and len(kept) < most:
        kept.append(int(left[0]))
        best, others = boxes[left[:1]], boxes[left[1:]]
        inside = shared_areas(best, others)[0] / np.minimum(areas(best), areas(others))
        left = left[1:][(overlaps(best, others)[0] <= overlap) & (inside <= 0.7)]
    return kept
