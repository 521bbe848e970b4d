"""From pixels to visual words: dense descriptors and k-means."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.archive import Archived, Contents
from waldvision.data.arrays import as_finite, as_numbers, as_whole, snapshots
from waldvision.data.images import ImageLike, as_pixels
from waldvision.parallel.threads import ordered_map
from waldvision.search.words import MAX_WORDS, Words

#: k-means sees this many descriptors for each word, within limits.
_SAMPLES_A_WORD = 100
_LEAST_SAMPLES, _MOST_SAMPLES = 50_000, 200_000


def dense_descriptors(
    image: ImageLike,
    *,
    step: int = 4,
    bins: Sequence[int] = (4, 8),
    color: bool = False,
    bgr: bool = False,
) -> NDArray[np.float32]:
    """Describe the patch around each cell of a grid, by its gradients in 3x3 bins and 8 directions.

    Parameters
    ----------
    step : int
        The side of a cell, in pixels.
    bins : list of int
        The side of a bin, in pixels. Each gives one descriptor for each cell.
    color : bool
        Add each bin's mean chroma.

    Returns
    -------
    (ceil(H / step), ceil(W / step), len(bins), 72 or 90) float32 array
    """
    pixels, bgr = as_pixels(image, bgr)
    return _core.dense_descriptors(pixels, bgr, *_sampling(step, bins, color))


def _sampling(step: int, bins: Sequence[int], color: bool) -> tuple[int, tuple[int, ...], bool]:
    sides = tuple(as_whole(side, "each of bins", 1, 256) for side in np.ravel(bins).tolist())
    return as_whole(step, "step", 1, 4096), sides, bool(color)


class Vocabulary(Archived):
    """The (K, D) ``centres`` of K words. A descriptor's word is the nearest centre.

    Examples
    --------
    >>> Vocabulary([[0, 0], [10, 10]]).assign([[9, 8], [1, 2]]).tolist()
    [1, 0]
    """

    _KIND = "vocabulary"

    def __init__(self, centres: ArrayLike) -> None:
        self.centres = as_finite(centres, "centres", "K, D", np.float32).copy()
        self.centres.flags.writeable = False
        self._nearest = _core.Vocabulary(self.centres)

    @classmethod
    def learn(
        cls, descriptors: ArrayLike, count: int, *, iterations: int = 12, seed: int = 0
    ) -> Self:
        """Find ``count`` words among (..., D) descriptors by k-means, on a sample of them."""
        points, count = (
            as_numbers(descriptors, "descriptors", np.float32),
            as_whole(count, "count", 1, MAX_WORDS),
        )
        if points.ndim < 2 or not points.shape[-1]:
            raise ValueError(f"descriptors must have shape (..., D), not {points.shape}")
        points, rng = points.reshape(-1, points.shape[-1]), np.random.default_rng(seed)
        if len(points) < count:
            raise ValueError(
                f"{count} words need as many descriptors, not {len(points)}; lower count"
            )
        points = points[rng.permutation(len(points))[: _sample_size(count)]]
        points = as_finite(points, "descriptors", "N, D", np.float32)
        centres, columns = points[:count].copy(), np.ascontiguousarray(points.T)
        for left in reversed(range(as_whole(iterations, "iterations", 1))):
            words = _core.Vocabulary(centres).assign(points).astype(np.intp)
            sizes = np.bincount(words, minlength=count)
            sums = np.transpose([np.bincount(words, column, count) for column in columns])
            centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
            if left and (idle := np.flatnonzero(sizes == 0)).size:
                # A word without points starts again where points are served badly.
                errors = np.square(points - centres[words]).sum(1, np.float64) + 1e-30
                centres[idle] = points[
                    rng.choice(len(points), len(idle), False, errors / errors.sum())
                ]
        return cls(centres)

    def __len__(self) -> int:
        return len(self.centres)

    def assign(self, descriptors: ArrayLike) -> NDArray[np.uint32]:
        """The word of each of (..., D) descriptors, such as those of an (H, W, D) feature map."""
        points, depth = as_numbers(descriptors, "descriptors", np.float32), self.centres.shape[1]
        if points.shape[-1:] != (depth,):
            raise ValueError(f"descriptors must have shape (..., {depth}), not {points.shape}")
        return self._nearest.assign(points.reshape(-1, depth)).reshape(points.shape[:-1])

    def _contents(self) -> Contents:
        return {}, {"centres": self.centres}

    @classmethod
    def _restore(cls, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(arrays["centres"])


def _sample_size(count: int) -> int:
    return max(_LEAST_SAMPLES, min(_SAMPLES_A_WORD * count, _MOST_SAMPLES), 10 * count)


class VisualWords(Archived):
    """Turns images into :class:`Words`, by :func:`dense_descriptors` and a vocabulary of them."""

    _KIND = "visual-words"

    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        step: int = 4,
        bins: Sequence[int] = (4, 8),
        color: bool = False,
    ) -> None:
        self.vocabulary = vocabulary
        self.step, self.bins, self.color = _sampling(step, bins, color)
        # Settings that do not fit the vocabulary fail now.
        self.word_map(np.zeros((1, 1), np.uint8))

    @classmethod
    def learn(
        cls,
        images: Iterable[ImageLike],
        count: int = 1024,
        *,
        step: int = 4,
        bins: Sequence[int] = (4, 8),
        color: bool = False,
        bgr: bool = False,
        seed: int = 0,
    ) -> Self:
        """Learn ``count`` words from descriptors that are drawn evenly from the images."""
        if isinstance(images, str) or not isinstance(images, Iterable):
            raise TypeError("images must be a list of images")
        if not (images := list(snapshots(images))):
            raise ValueError("images is empty, so there is nothing to learn words from")
        each = -(-_sample_size(as_whole(count, "count", 1, MAX_WORDS)) // len(images))
        sampling = _sampling(step, bins, color)

        def sample(job: tuple[int, ImageLike]) -> NDArray[np.float32]:
            pixels, swapped = as_pixels(job[1], bgr)
            sparse = int(np.clip(np.sqrt(pixels[..., 0].size / each / 2), sampling[0], 4096))
            found = _core.dense_descriptors(pixels, swapped, sparse, *sampling[1:])
            found = found.reshape(-1, found.shape[-1])
            return found[np.random.default_rng([seed, job[0]]).permutation(len(found))[:each]]

        descriptors = np.vstack(list(ordered_map(sample, enumerate(images))))
        return cls(
            Vocabulary.learn(descriptors, count, seed=seed), step=step, bins=bins, color=color
        )

    def __len__(self) -> int:
        return len(self.vocabulary)

    def word_map(self, image: ImageLike, *, bgr: bool = False) -> NDArray[np.uint32]:
        """The words by row and column of the grid, and by bin size."""
        return self.vocabulary._nearest.dense_words(
            *as_pixels(image, bgr), self.step, self.bins, self.color
        )

    def __call__(self, image: ImageLike, *, bgr: bool = False) -> Words:
        pixels, bgr = as_pixels(image, bgr)
        return Words.from_map(
            self.word_map(pixels, bgr=bgr), step=self.step, size=pixels.shape[1::-1]
        )

    def _contents(self) -> Contents:
        return {"step": self.step, "bins": self.bins, "color": self.color}, {
            "centres": self.vocabulary.centres
        }

    @classmethod
    def _restore(cls, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(Vocabulary(arrays["centres"]), **header)
