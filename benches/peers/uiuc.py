"""The official scoring rule of the UIUC cars, which uses distances and not overlap."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import waldvision as wv


def test_images(root: Path, multi_scale: bool) -> list[tuple[Any, Any]]:
    """Each image, with the row, column and width of its cars' windows."""
    suffix, images = "_Scale" if multi_scale else "", []
    for line in (root / f"trueLocations{suffix}.txt").read_text().splitlines():
        if ":" in line:
            name, places = line.split(":")
            cars = [
                [*map(int, car.split(",")), 100][:3] for car in re.findall(r"\((.*?)\)", places)
            ]
            image = wv.read_image(root / f"TestImages{suffix}" / f"test-{name.strip()}.png")
            images.append((image, np.reshape(cars, (-1, 3))))
    return images


def misses_at_equal_error(
    images: list[tuple[Any, Any]], find: Callable[[Any], tuple[Any, Any]], multi_scale: bool
) -> int:
    """``find`` gives an image's boxes and scores, best first."""
    marks = []
    for image, cars in images:
        row, column, width = cars.T
        free = np.ones(len(cars), bool)
        for (left, top, right, bottom), score in zip(*find(image), strict=True):
            offsets = [
                ((top + bottom) / 2 - row - 0.2 * width) / (0.1 * width),
                ((left + right) / 2 - column - 0.5 * width) / (0.25 * width),
                multi_scale
                * (np.sqrt(2.5 * (right - left) * (bottom - top)) - width)
                / (0.25 * width),
            ]
            near = np.flatnonzero(free & (np.square(offsets).sum(0) <= 1))
            free[near[:1]] = False
            marks.append((-score, len(near) > 0))
    total = sum(len(cars) for _, cars in images)
    return total - sum(hit for _, hit in sorted(marks)[:total])
