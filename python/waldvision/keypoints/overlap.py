"""Mikolajczyk's rule for when two regions are the same (Mikolajczyk and others, 2005).

Both are enlarged about their own centres until the first has a radius of 30 pixels. They
correspond if their intersection is then over 0.6 of their union. Pairs are taken one to one, best
first. Dense detections score well by chance, so compare at equal counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision.data.arrays import Floats, as_finite
from waldvision.detect.detections import Detections
from waldvision.keypoints.detectors import Keypoints

_RADIUS, _LEAST_OVERLAP = 30, 0.6
#: Further apart than this many radii, regions cannot overlap enough.
_REACH = 0.5
_CHORDS = (np.arange(64) + 0.5) / 32 - 1


@dataclass(frozen=True)
class Repeatability:
    """The ``correspondences`` among the ``counts`` of regions that both images show whole."""

    correspondences: int
    counts: tuple[int, int]

    @property
    def share(self) -> float:
        return self.correspondences / max(1, min(self.counts))


def agreement(teacher: Keypoints | Detections, other: Keypoints | Detections) -> float:
    """The share of the teacher's regions that another detector found in the same image."""
    return _correspondences(
        Keypoints.of(teacher).points, *_mapped(Keypoints.of(other).points, np.eye(3))
    ) / max(1, len(teacher))


def repeatability(
    first: Keypoints | Detections,
    second: Keypoints | Detections,
    homography: ArrayLike,
    size1: Sequence[int],
    size2: Sequence[int],
) -> Repeatability:
    """How many regions recur in two images of (width, height), with ``x2 ~ homography @ x1``."""
    forward = as_finite(homography, "homography", "3, 3")
    if np.linalg.matrix_rank(forward, 0) < 3 or np.linalg.cond(forward) > 1e15:
        raise ValueError("homography is singular")
    backward, visible = np.linalg.inv(forward), []
    for found, matrix, own, other in (
        (first, forward, size1, size2),
        (second, backward, size2, size1),
    ):
        points = Keypoints.of(found).points
        visible.append(
            points[
                _is_inside(*_mapped(points, np.eye(3)), own)
                & _is_inside(*_mapped(points, matrix), other)
            ]
        )
    return Repeatability(
        _correspondences(visible[0], *_mapped(visible[1], backward)),
        (len(visible[0]), len(visible[1])),
    )


def _mapped(points: Floats, matrix: Floats) -> tuple[Floats, Floats]:
    """Centres, and for each the matrix that takes the unit disc to the region."""
    lifted = points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    centres = lifted[:, :2] / lifted[:, 2:]
    jacobians = (matrix[:2, :2] - centres[:, :, None] * matrix[2, :2]) / lifted[:, 2, None, None]
    return centres, jacobians * points[:, 2, None, None]


def _is_inside(centres: Floats, shapes: Floats, size: Sequence[int]) -> NDArray[np.bool_]:
    reach = np.linalg.norm(shapes, axis=2)
    return np.asarray(
        ((centres - reach >= -0.5) & (centres + reach <= np.subtract(size, 0.5))).all(1)
    )


def _correspondences(discs: Floats, centres: Floats, shapes: Floats) -> int:
    from scipy.spatial import KDTree

    pairs = KDTree(discs[:, :2]).sparse_distance_matrix(
        KDTree(centres), _REACH * _RADIUS, output_type="ndarray"
    )
    first, second = pairs["i"], pairs["j"]
    areas = abs(np.linalg.det(shapes))[second] / discs[first, 2] ** 2
    alike = (areas > _LEAST_OVERLAP) & (areas < 1 / _LEAST_OVERLAP)
    first, second, areas = first[alike], second[alike], areas[alike, None]
    # In units that make the first the unit disc, cut both into upright chords.
    x, y = ((centres[second] - discs[first, :2]) / _RADIUS).T[..., None]
    (a, b), (c, d) = (shapes[second] / discs[first, 2, None, None]).transpose(1, 2, 0)[..., None]
    width, own = a * a + b * b, np.sqrt(1 - _CHORDS**2)
    middle = y + (_CHORDS - x) * (a * c + b * d) / width
    half = areas * np.sqrt((width - (_CHORDS - x) ** 2).clip(0)) / width
    shared = (
        (np.minimum(own, middle + half) - np.maximum(-own, middle - half)).clip(0).mean(1)
        * 2
        / np.pi
    )
    overlaps = shared / (1 + areas[:, 0] - shared)
    order = np.argsort(-overlaps, kind="stable")[: np.count_nonzero(overlaps > _LEAST_OVERLAP)]
    taken: tuple[set[int], set[int]] = set(), set()
    for one, other in zip(first[order].tolist(), second[order].tolist(), strict=True):
        if one not in taken[0] and other not in taken[1]:
            taken[0].add(one)
            taken[1].add(other)
    return len(taken[0])
