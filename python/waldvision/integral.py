"""Integral images and rectangle features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.arrays import Floats, as_finite, as_real, as_whole


@dataclass(frozen=True, eq=False, init=False)
class IntegralImage:
    """Sums over any rectangle of an (H, W) uint8 image, each from four table entries.

    The tables are (H + 1, W + 1), exact in int64, and laid out like those of ``cv2.integral3``.
    Rows may be up to 66,000 pixels long.

    Attributes
    ----------
    sums, squares, tilted : array
        The last two are None unless they were asked for.

    Examples
    --------
    >>> table = IntegralImage(np.arange(12, dtype=np.uint8).reshape(3, 4))
    >>> table.sum([(0, 0, 2, 2), (1, 0, 4, 3)])
    array([10, 54])
    """

    sums: NDArray[np.int64]
    squares: NDArray[np.int64] | None
    tilted: NDArray[np.int64] | None

    def __init__(self, image: ArrayLike, *, squares: bool = False, tilted: bool = False) -> None:
        pixels = as_real(image, "image")
        if pixels.ndim != 2 or pixels.dtype != np.uint8:
            raise ValueError(
                f"image must be (H, W) and uint8, not {pixels.shape} and {pixels.dtype}"
            )
        tables = _core.integral_images(np.ascontiguousarray(pixels)[..., None], squares, tilted)
        for name, table in zip(("sums", "squares", "tilted"), tables, strict=True):
            self.__dict__[name] = table.view(np.int64) if len(table) else None

    def sum(self, boxes: ArrayLike) -> NDArray[np.int64]:
        """The sum in each of (..., 4) half-open boxes."""
        return self._four("sums", _upright(boxes))

    def variance(self, boxes: ArrayLike) -> Floats:
        """The variance in each box, or 0 if it is empty. Needs ``squares``."""
        (left, top), _, _, (right, bottom) = corners = _upright(boxes)
        area = np.maximum((right - left) * (bottom - top), 1)
        return np.asarray(
            np.maximum(
                self._four("squares", corners) / area
                - np.square(self._four("sums", corners) / area),
                0,
            )
        )

    def tilted_sum(self, rects: ArrayLike) -> NDArray[np.int64]:
        """The sum in each of OpenCV's (..., 4) turned rectangles. Needs ``tilted``.

        (x, y, w, h) has its top corner at (x, y), and sides that run w down to the right and h down
        to the left.
        """
        x, y, w, h = _columns(rects, "rects")
        if (w < 0).any() or (h < 0).any():
            raise ValueError("rects must not have a negative side")
        return self._four(
            "tilted", [(x, y), (x - h, y + h), (x + w, y + w), (x + w - h, y + w + h)]
        )

    def feature(self, boxes: ArrayLike, weights: ArrayLike, *, step: int = 1) -> Floats:
        """A weighted sum of (N, 4) boxes, at every ``step``-th shift at which they all fit.

        Entry ``[y, x]`` is for the boxes moved right by ``x * step`` and down by ``y * step``.
        """
        corners = np.array(_upright(as_finite(boxes, "boxes", "N, 4")))
        factors = np.outer((1, -1, -1, 1), as_finite(weights, "weights", str(corners.shape[2])))
        step = as_whole(step, "step", 1)
        if not corners.size or corners.min() < 0:
            raise ValueError("there must be boxes, with no negative edge")
        across, down = np.maximum(self.sums.shape[::-1] - corners.max((0, 2)), 0)
        total = np.zeros((-(-down // step), -(-across // step)))
        for (x, y), factor in zip(
            corners.transpose(0, 2, 1).reshape(-1, 2), factors.ravel(), strict=True
        ):
            total += factor * self.sums[y : y + down : step, x : x + across : step]
        return total

    def _four(self, name: str, corners: list[tuple[Any, Any]]) -> NDArray[np.int64]:
        if (table := getattr(self, name)) is None:
            raise ValueError(f"this needs IntegralImage(image, {name}=True)")
        height, width = np.subtract(table.shape, 1)
        if any(((x < 0) | (y < 0) | (x > width) | (y > height)).any() for x, y in corners):
            raise ValueError(f"a rectangle reaches outside the {width}x{height} image")
        a, b, c, d = (table[y, x] for x, y in corners)
        return np.asarray(a - b - c + d)


def _columns(values: ArrayLike, name: str) -> NDArray[np.int64]:
    array = as_real(values, name)
    if (
        array.shape[-1:] != (4,)
        or not (abs(array) < 2**31).all()
        or (array != np.floor(array)).any()
    ):
        raise ValueError(f"{name} must be whole numbers in shape (..., 4), not {array.shape}")
    return np.moveaxis(array.astype(np.int64), -1, 0)


def _upright(boxes: ArrayLike) -> list[tuple[Any, Any]]:
    left, top, right, bottom = _columns(boxes, "boxes")
    if (right < left).any() or (bottom < top).any():
        raise ValueError("boxes must be (left, top, right, bottom), in order")
    return [(left, top), (right, top), (left, bottom), (right, bottom)]
