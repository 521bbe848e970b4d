"""Tentative matches with local frames, from the forms in which users have them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from waldvision.data.arrays import Floats, as_finite, as_points, as_real


def keypoint_rows(points: Sequence[Any]) -> Floats:
    """One row of x, y, radius and angle in radians for each ``cv2.KeyPoint``."""
    return np.reshape(
        [(*point.pt, point.size / 2, np.radians(point.angle)) for point in points], (-1, 4)
    )


class Matches(NamedTuple):
    """In the order of the arguments of :func:`verify_matches`."""

    x1: Floats
    x2: Floats
    frames1: Floats
    frames2: Floats
    ratios: Floats | None

    @classmethod
    def of(
        cls,
        x1: ArrayLike,
        x2: ArrayLike,
        frames1: ArrayLike,
        frames2: ArrayLike,
        ratios: ArrayLike | None = None,
    ) -> Self:
        first = as_finite(as_points(x1, "x1"), "x1", "N, 2")
        count = len(first)
        second = as_finite(as_points(x2, "x2"), "x2", f"{count}, 2")
        ratios = None if ratios is None else as_finite(ratios, "ratios", str(count))
        if ratios is not None and (abs(ratios - 0.5) > 0.501).any():
            raise ValueError(
                "ratios must be from 0 to 1: the best descriptor distance over the second best"
            )
        return cls(
            first,
            second,
            _frames(frames1, "frames1", count),
            _frames(frames2, "frames2", count),
            ratios,
        )

    @classmethod
    def from_opencv(
        cls, keypoints1: Sequence[Any], keypoints2: Sequence[Any], matches: Sequence[Any]
    ) -> Self:
        """From ``cv2.KeyPoint`` and the result of ``match``, or of ``knnMatch`` for ratios."""
        groups = [own for one in matches if (own := one if isinstance(one, Sequence) else [one])]
        first = keypoint_rows([keypoints1[own[0].queryIdx] for own in groups])
        second = keypoint_rows([keypoints2[own[0].trainIdx] for own in groups])
        ratios = [
            own[0].distance / own[1].distance if len(own) > 1 and own[1].distance else 1
            for own in groups
        ]
        return cls.of(
            first[:, :2],
            second[:, :2],
            first[:, 2:],
            second[:, 2:],
            ratios if any(len(own) > 1 for own in groups) else None,
        )

    def select(self, which: Any) -> Self:
        """Those picked by a mask, indices or a slice."""
        return type(self)(
            self.x1[which],
            self.x2[which],
            self.frames1[which],
            self.frames2[which],
            None if self.ratios is None else self.ratios[which],
        )

    def table(self) -> Floats:
        ratios = np.zeros(len(self.x1)) if self.ratios is None else self.ratios
        return np.column_stack(
            [self.x1, self.frames1.reshape(-1, 4), self.x2, self.frames2.reshape(-1, 4), ratios]
        )


def _frames(frames: ArrayLike, name: str, count: int) -> Floats:
    if as_real(frames, name).ndim == 3:
        return as_finite(frames, name, f"{count}, 2, 2")
    scale, angle = as_finite(frames, name, f"{count}, 2").T
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    return np.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2)
