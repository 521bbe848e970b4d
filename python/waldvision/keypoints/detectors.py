"""Regions as discs, and the exact detectors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from waldvision import _core
from waldvision.boxes import Boxes, areas, around, middles
from waldvision.data.arrays import Floats
from waldvision.data.images import ImageLike, as_pixels
from waldvision.detect.detections import Detections
from waldvision.extras import needs_extra


@dataclass(frozen=True, eq=False)
class Keypoints:
    """``points`` holds (x, y, scale), best first. The scale is the radius of the region."""

    points: Floats
    scores: Floats

    @classmethod
    def of(cls, found: "Detections | Keypoints") -> Self:
        """The discs in an emulator's boxes. Detect with ``clip=False``, to keep them round."""
        boxes = found.boxes
        return cls(np.c_[middles(boxes) - 0.5, np.sqrt(areas(boxes)) / 2], found.scores)

    def __len__(self) -> int:
        return len(self.scores)

    def select(self, which: Any) -> Self:
        """Those picked by a slice, a mask or indices."""
        return type(self)(self.points[which], self.scores[which])

    @property
    def boxes(self) -> Boxes:
        """The square around each region."""
        return around(self.points[:, :2] + 0.5, 2 * self.points[:, 2:])

    def to_opencv(self) -> list[Any]:
        """As ``cv2.KeyPoint``, whose size is the diameter. This needs OpenCV."""
        with needs_extra("match", "to_opencv"):
            import cv2

        rows = np.c_[self.points, self.scores].tolist()
        return [cv2.KeyPoint(x, y, 2 * radius, response=score) for x, y, radius, score in rows]


def hessian_laplace(image: ImageLike, *, bgr: bool = False) -> Keypoints:
    """Blobs, by VLFeat's default settings. The radius is three times the Gaussian's deviation."""
    rows = _core.hessian_laplace(*as_pixels(image, bgr))
    return Keypoints(rows[:, :3], rows[:, 3])


def kadir_brady(image: ImageLike, *, bgr: bool = False) -> Keypoints:
    """Salient regions with radii from 5 to 32 pixels. A border of 33 pixels is skipped."""
    rows = _core.kadir_brady(*as_pixels(image, bgr))
    return Keypoints(rows[:, :3], rows[:, 3])
