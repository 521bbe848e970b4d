"""Trains the bundled verifier on labelled image pairs, and on warps of background photos.

python examples/train_verifier.py ../shared/data python/waldvision/matching/verifier.safetensors
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import waldvision as wv
from waldvision.matching import Matches, sift_matches, train_verifier


def real_pairs(root: Path) -> Iterator[tuple[str, Any]]:
    """The scene's name, and the pair with its permissive matches."""
    for path in sorted([*root.glob("geometry/*/*_r95.npz"), *root.glob("geometry/*/*_tilt.npz")]):
        with np.load(path) as file:
            if "A1" in file:
                images = [
                    wv.read_image(root / "geometry" / str(file[key]))
                    for key in ("image1", "image2")
                ]
                matches = Matches.of(*(file[key] for key in ("x1", "x2", "A1", "A2", "score")))
                yield (
                    path.name.split("_")[1].rstrip("12").lower(),
                    (*images, matches, file["inlier"]),
                )


def transfer_errors(matrix: Any, matches: Matches) -> Any:
    return np.linalg.norm(
        cv2.perspectiveTransform(matches.x1[None], matrix)[0] - matches.x2, axis=1
    )


def warped_pairs(root: Path, count: int = 30) -> Iterator[Any]:
    rng = np.random.default_rng(0)
    for path in rng.permutation(sorted(root.glob("faces/backgrounds/*.jpg")))[:count]:
        image = wv.read_image(path)
        size = image.shape[1::-1]
        corners = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)] * np.array(size))
        turn = cv2.getRotationMatrix2D(
            np.divide(size, 2), rng.uniform(0, 360), rng.uniform(0.6, 1.3)
        )
        moved = cv2.transform(corners[None], turn)[0] + rng.normal(0, 0.09, (4, 2)) * size
        matrix = cv2.getPerspectiveTransform(corners, np.float32(moved))
        other = cv2.GaussianBlur(
            cv2.warpPerspective(image, matrix, size), (0, 0), rng.uniform(0.3, 1.5)
        )
        other = (
            (rng.uniform(0.6, 1.1) * other + rng.normal(0, 3, other.shape))
            .clip(0, 255)
            .astype(np.uint8)
        )
        matches = sift_matches(image, other)
        if len((matches := matches.select(matches.ratios < 0.95)).x1):
            yield image, other, matches, transfer_errors(matrix, matches) < 3


if __name__ == "__main__":
    root = Path(sys.argv[1])
    train_verifier([*(pair for _, pair in real_pairs(root)), *warped_pairs(root)]).save(sys.argv[2])
