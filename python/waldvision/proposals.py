"""Selective Search."""

from typing import Literal

import numpy as np

from waldvision import _core
from waldvision.boxes import Boxes
from waldvision.data.arrays import as_whole
from waldvision.data.images import ImageLike, read_image

#: The method's settings are for images of about this size.
_MOST_PIXELS = 250_000


def selective_search(
    image: ImageLike, *, mode: Literal["fast", "quality"] = "fast", seed: int = 0, bgr: bool = False
) -> Boxes:
    """Unique (N, 4) boxes that may be objects, best first.

    ``"quality"`` tries more colour spaces and similarities, and gives several times as many. An
    image of over 250,000 pixels is shrunk to that first, so tiny objects in it get no box.
    """
    if mode not in ("fast", "quality"):
        raise ValueError(f"mode must be 'fast' or 'quality', not {mode!r}")
    small = pixels = read_image(image, bgr=bgr)
    if (zoom := np.sqrt(_MOST_PIXELS / np.prod(pixels.shape[:2]))) < 1:
        from PIL import Image

        size = np.multiply(pixels.shape[1::-1], zoom).clip(1, _MOST_PIXELS).astype(int).tolist()
        small = np.asarray(
            Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR, reducing_gap=2)
        )
    boxes = _core.selective_search(
        np.atleast_3d(small), False, mode == "quality", as_whole(seed, "seed", 0, 2**63)
    )
    return np.asarray(
        (boxes * np.tile(np.divide(pixels.shape[1::-1], small.shape[1::-1]), 2)).round()
    )
