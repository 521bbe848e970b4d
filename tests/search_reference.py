"""Plain definitions of every quality function, and random small cases of each."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np

from waldvision import search

KINDS = ["map", "points", "pyramid", "intersection", "chi-square", "video", "custom"]


@dataclass
class Case:
    quality: Any
    size: tuple
    score: Any

    def boxes(self):
        across, down = (combinations(range(side + 1), 2) for side in self.size)
        return [(x0, y0, x1, y1) for (x0, x1), (y0, y1) in product(across, down)]


def random_weights(rng, shape):
    """Ties, holes and one-sided signs are the hard cases."""
    values = [
        rng.normal(-0.2, 1, shape),
        rng.integers(-2, 3, shape),
        rng.normal(0, 1, shape) * (rng.random(shape) < 0.3),
        -rng.random(shape),
    ]
    return values[rng.choice(4, p=[0.4, 0.25, 0.25, 0.1])].astype(float)


def random_words(rng, size, vocabulary, most=30):
    count = rng.integers(most)
    return search.Words(
        rng.integers(size, size=(count, 2)), rng.integers(vocabulary, size=count), size
    )


def counts_in(words, box, vocabulary):
    x, y = words.points.T
    inside = (box[0] <= x) & (x < box[2]) & (box[1] <= y) & (y < box[3])
    return np.bincount(words.words[inside], minlength=vocabulary)


def pyramid_features(words, box, levels, vocabulary):
    def cells(start, end, n):
        return [
            (start + j * (end - start) // n, start + (j + 1) * (end - start) // n) for j in range(n)
        ]

    return np.array(
        [
            counts_in(words, (x0, y0, x1, y1), vocabulary)
            for columns, rows in levels
            for y0, y1 in cells(box[1], box[3], rows)
            for x0, x1 in cells(box[0], box[2], columns)
        ]
    )


def likeness(kind, query, counts, min_points):
    q, p = (
        (query, counts)
        if min_points is None
        else (query / query.sum(), counts / max(counts.sum(), min_points))
    )
    return (
        np.minimum(q, p).sum()
        if kind == "intersection"
        else -((q - p) ** 2 / np.maximum(q + p, 1e-30)).sum()
    )


class SumInPython:
    def __init__(self, weights):
        self.weights, self.size = weights, weights.shape[::-1]

    def upper_bound(self, boxes):
        (x0, y0, x1, y1), (left, top, right, bottom) = boxes.union, boxes.intersection
        return (
            self.weights[y0:y1, x0:x1].clip(0).sum()
            + self.weights[top:bottom, left:right].clip(None, 0).sum()
        )


def random_case(kind, rng):
    size = tuple(rng.integers(1, 9, 2).tolist())
    vocabulary = int(rng.choice([3, 40]))
    words = random_words(rng, size, vocabulary)
    if kind in ("map", "custom"):
        weights = random_weights(rng, size[::-1])
        return Case(
            weights if kind == "map" else SumInPython(weights),
            size,
            lambda b: weights[b[1] : b[3], b[0] : b[2]].sum(),
        )
    if kind == "points":
        weights = random_weights(rng, vocabulary)
        return Case(
            search.PointSum(words.points, weights[words.words], size),
            size,
            lambda box: counts_in(words, box, vocabulary) @ weights,
        )
    if kind == "pyramid":
        levels = rng.integers(1, 4, (rng.integers(1, 3), 2)).tolist()
        weights = random_weights(rng, (np.prod(levels, 1).sum(), vocabulary))
        return Case(
            search.SpatialPyramid(words, weights, levels),
            size,
            lambda box: (pyramid_features(words, box, levels, vocabulary) * weights).sum(),
        )
    if kind == "video":
        video = random_weights(rng, (rng.integers(1, 20), *size[::-1]))

        def best_span(box):
            sums = np.r_[0, video[:, box[1] : box[3], box[0] : box[2]].sum((1, 2)).cumsum()]
            return max(end - start for start, end in combinations(sums, 2))

        return Case(search.VideoSum(video), size, best_span)
    query, least = (
        rng.integers(0, 4, vocabulary) + (np.arange(vocabulary) == 0),
        [None, 1, 6][rng.integers(3)],
    )
    make = search.HistogramIntersection if kind == "intersection" else search.ChiSquare
    return Case(
        make(words, query, normalize=least is not None, min_points=least),
        size,
        lambda box: likeness(kind, query, counts_in(words, box, vocabulary), least),
    )


def kadane(weights):
    """The best sum, by trying every pair of rows."""
    table = np.pad(np.asarray(weights, float).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    strips = (table[top + 1 :] - table[top] for top in range(len(weights)))
    return max((strip[:, 1:] - np.minimum.accumulate(strip[:, :-1], 1)).max() for strip in strips)
