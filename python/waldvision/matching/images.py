"""From two photos to their geometry in one call."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from waldvision.data.arrays import Floats, as_whole
from waldvision.data.images import ImageLike, read_image
from waldvision.extras import needs_extra
from waldvision.geometry.fit import THRESHOLDS, Fit, find_batch
from waldvision.matching.matches import Matches, keypoint_rows
from waldvision.matching.verifier import Verification, verify_matches

MODELS = ("homography", "affine", "similarity", "fundamental")
#: Larger photos are shrunk to this many pixels for SIFT, which needs 250 bytes for each.
_SIFT_PIXELS = 4e6


@dataclass(frozen=True, eq=False)
class ImageMatch:
    """The verified ``matches`` among ``tentative`` ones, and the ``fit`` to them."""

    fit: Fit
    matches: Matches
    verification: Verification
    tentative: int


def _sift(image: ImageLike, count: int, bgr: bool) -> tuple[Floats, Any]:
    with needs_extra("match", "finding keypoints"):
        import cv2

    small = pixels = read_image(image, bgr=bgr)
    if (zoom := np.sqrt(_SIFT_PIXELS / np.prod(pixels.shape[:2]))) < 1:
        size = np.maximum(np.multiply(pixels.shape[1::-1], zoom), 1).astype(int).tolist()
        small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.uint8)
    gray = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    points, descriptors = cv2.SIFT.create(count, contrastThreshold=0.02).detectAndCompute(
        gray, None
    )
    rows = keypoint_rows(points)
    factors = np.divide(pixels.shape[1::-1], small.shape[1::-1])
    rows[:, :2], rows[:, 2] = (rows[:, :2] + 0.5) * factors - 0.5, rows[:, 2] * factors.mean()
    values = np.asarray(descriptors if points else np.zeros((0, 128)), np.float32)
    return rows, np.sqrt(values / np.maximum(values.sum(1, keepdims=True), 1))


def sift_matches(
    image1: ImageLike, image2: ImageLike, *, keypoints: int = 8000, bgr: bool = False
) -> Matches:
    """Each RootSIFT keypoint of the first image with its nearest in the second. Needs OpenCV."""
    (first, own), (second, other) = (
        _sift(image, as_whole(keypoints, "keypoints", 1), bgr) for image in (image1, image2)
    )
    nearest, ratios = (
        np.zeros(len(first) * (len(second) > 0), np.intp),
        np.ones(len(first) * (len(second) > 0)),
    )
    for start in range(0, len(nearest), 512):
        products = own[(part := slice(start, start + 512))] @ other.T
        nearest[part], rows = products.argmax(1), np.arange(len(products))
        best = products[rows, nearest[part]]
        products[rows, nearest[part]] = 0
        ratios[part] = np.sqrt((1 - best).clip(1e-6) / (1 - products.max(1)).clip(1e-6))
    first, second = first[: len(nearest)], second[nearest]
    return Matches.of(first[:, :2], second[:, :2], first[:, 2:], second[:, 2:], ratios)


def match_images(
    image1: ImageLike,
    image2: ImageLike,
    *,
    model: Literal["homography", "affine", "similarity", "fundamental"] = "homography",
    keypoints: int = 8000,
    threshold: float | None = None,
    seed: int = 0,
    bgr: bool = False,
) -> ImageMatch:
    """Find keypoints, match them without a ratio test, verify the matches, and fit a model.

    ``threshold`` is as for :func:`find_homography`. By default it grows for photos of over 4
    megapixels, whose keypoints are found at that size.
    """
    if model not in MODELS:
        raise ValueError(f"model must be one of {', '.join(MODELS)}, not {model!r}")
    first, second = read_image(image1, bgr=bgr), read_image(image2, bgr=bgr)
    if threshold is None:
        threshold = THRESHOLDS[model] * max(1, np.sqrt(np.prod(second.shape[:2]) / _SIFT_PIXELS))
    tentative = sift_matches(first, second, keypoints=keypoints)
    found = verify_matches(first, second, *tentative, regions=True)
    kept = np.flatnonzero(found.accepted)
    matches, regions = (
        tentative.select(kept),
        [(found.regions or [])[index] for index in kept.tolist()],
    )
    (fit,) = find_batch(
        model, [matches[:2]], distances=[-found.scores[kept]], threshold=threshold, seed=seed
    )
    return ImageMatch(
        fit,
        matches,
        Verification(found.accepted[kept], found.scores[kept], found.steps[kept], regions),
        len(tentative.x1),
    )
