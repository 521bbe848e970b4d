"""Superpixels and their neighbours."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.arrays import as_real, as_whole
from waldvision.data.images import ImageLike, as_pixels


def felzenszwalb(
    image: ImageLike,
    *,
    scale: float = 100,
    sigma: float = 0.8,
    min_size: int = 50,
    bgr: bool = False,
) -> NDArray[np.uint32]:
    """Felzenszwalb and Huttenlocher's segments, as an (H, W) array of numbers from 0.

    A larger ``scale``, in grey levels times pixels, gives larger segments. ``sigma`` blurs the
    image first. Segments under ``min_size`` pixels are joined to a neighbour.
    """
    if not (0 <= scale < 1e30 and 0 <= sigma <= 100):
        raise ValueError(
            f"scale must not be negative and sigma from 0 to 100, not {scale} and {sigma}"
        )
    return _core.felzenszwalb(
        *as_pixels(image, bgr), scale, sigma, as_whole(min_size, "min_size", 0)
    )


def adjacency(labels: ArrayLike) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """The (E, 2) pairs of segments that share a side of a pixel, and how many such sides.

    >>> adjacency([[0, 0, 1], [2, 2, 1]])
    (array([[0, 1],
           [0, 2],
           [1, 2]]), array([1, 2, 1]))
    """
    grid = as_real(labels, "labels")
    if (
        grid.ndim != 2
        or grid.dtype.kind == "f"
        or not 0 <= grid.min(initial=0) <= grid.max(initial=0) < 2**31
    ):
        raise ValueError("labels must be an (H, W) array of whole numbers from 0")
    keys = []
    for a, b in ((grid[1:], grid[:-1]), (grid[:, 1:], grid[:, :-1])):
        a, b = a[border := a != b].astype(np.int64), b[border].astype(np.int64)
        keys.append(np.minimum(a, b) << 32 | np.maximum(a, b))
    pairs, lengths = np.unique(np.concatenate(keys), return_counts=True)
    return np.c_[pairs >> 32, pairs & 0xFFFFFFFF], lengths
