"""An implicit shape model: features vote for an object's centre and scale."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.boxes import areas, middles, sides
from waldvision.data.archive import Archived, Contents
from waldvision.data.arrays import Floats, as_finite, as_instance, as_whole
from waldvision.search.boxes import as_result
from waldvision.search.options import Budget, SearchResult, settings
from waldvision.search.words import Words

#: Each bin's counts start from the background's frequencies, as if this many of each word were
#: seen.
_PRIOR = 0.5


class ShapeModel(Archived):
    """Scores an object by the votes of the features on it.

    A feature at ``(x, y)`` with scale ``f`` gives an object with centre ``c`` and scale ``s`` the
    vote of its word in the bin at ``((x, y) - c) / s`` and ``log(f / s)``.

    Parameters
    ----------
    votes : (words, layers, rows, columns) array_like
    size : (width, height)
        Of the object at scale 1. The rows and columns cover it.
    scale_step : float
        The ratio of scales that one layer covers. The middle of the layers is at ``f = s``.
    """

    _KIND = "shape-model"

    def __init__(
        self, votes: ArrayLike, size: Sequence[float], *, scale_step: float = 1.25
    ) -> None:
        self.votes = as_finite(votes, "votes", "words, layers, rows, columns", np.float32).copy()
        self.votes.flags.writeable = False
        self.size, self.scale_step = tuple(as_finite(size, "size", "2").tolist()), float(scale_step)
        self._maps = _core.VoteMaps(
            self.votes, _bin(self.size, self.votes.shape, scale_step).tolist()
        )

    @classmethod
    def learn(
        cls,
        examples: Iterable[tuple[Words, ArrayLike]],
        *,
        bins: int = 8,
        layers: int = 1,
        scale_step: float = 1.25,
        vocabulary: int = 0,
    ) -> Self:
        """Learn from pairs of an image's words and its objects' (N, 4) boxes.

        A vote is the log ratio of a word's frequency in that bin of the objects to its frequency
        outside them, so some of the words have to be background. The median box has scale 1, and
        ``bins`` bins along its shorter side. ``vocabulary`` is the least number of words.
        """
        pairs = [(words, as_finite(boxes, "boxes", "N, 4")) for words, boxes in examples]
        every = np.vstack([np.empty((0, 4)), *(boxes for _, boxes in pairs)])
        if not len(every) or (sides(every) <= 0).any():
            raise ValueError("a shape model needs at least one box, and none may be empty")
        size = np.median(sides(every), 0)
        columns, rows = (
            (size / size.min() * as_whole(bins, "bins", 1, 256)).round().clip(1, 256).astype(int)
        )
        vocabulary = max(vocabulary, *(int(words.words.max(initial=0)) + 1 for words, _ in pairs))
        counts = np.zeros((vocabulary, as_whole(layers, "layers", 1, 256), rows, columns))
        background, grid = np.zeros(vocabulary), np.array(counts.shape[:0:-1])
        for words, boxes in pairs:
            outside = np.ones(len(words), bool)
            for box, centre, scale in zip(
                boxes, middles(boxes) - 0.5, np.sqrt(areas(boxes) / size.prod()), strict=True
            ):
                offsets = np.c_[(words.points - centre) / scale, np.log(words.scales / scale)]
                places = np.floor(offsets / _bin(size, counts.shape, scale_step) + grid / 2).astype(
                    int
                )
                within = ((places >= 0) & (places < grid)).all(1)
                np.add.at(counts, (words.words[within], *places[within].T[::-1]), 1)
                outside &= ~words.inside(box)
            background += np.bincount(words.words[outside], minlength=vocabulary)
        if not background.any():
            raise ValueError(
                "every word lies in a box; add images without the object, with no boxes"
            )
        usual = ((background + _PRIOR) / (background + _PRIOR).sum())[:, None, None, None]
        counts = _blurred(_blurred(counts, 2), 3) + _PRIOR * vocabulary * usual
        return cls(np.log(counts / counts.sum(0) / usual), size.tolist(), scale_step=scale_step)

    def search(
        self,
        words: Words,
        *,
        scales: ArrayLike = (1.0,),
        step: int = 2,
        k: int = 1,
        **budget: Unpack[Budget],
    ) -> list[SearchResult[float]]:
        """The ``k`` best objects, over all centres at multiples of ``step`` and all ``scales``.

        The features in each found box are taken away before the next search. By default only
        scores above 0 count. Budgets are as for :func:`best_boxes`.
        """
        tried = np.unique(as_finite(np.ravel(scales), "scales", "N")).tolist()
        as_instance(words, "words", Words)
        places = np.c_[words.points, np.log(words.scales)].astype(np.float32)
        budget, limit, start = {"min_score": 0, **budget}, budget.get("time_limit"), monotonic()
        left, results = np.ones(len(words), bool), []
        for _ in range(as_whole(k, "k", 0)):
            best, *rest = self._maps.search(
                places[left],
                words.words[left],
                words.size,
                as_whole(step, "step", 1),
                tried,
                settings(budget, known=Budget),
            )
            found = as_result((best, *rest))
            if best is not None:
                centre, half = np.add(best[:2], 0.5), np.multiply(self.size, tried[best[2]] / 2)
                found = replace(found, box=tuple(np.r_[centre - half, centre + half].tolist()))
            if found.status != "no_box":
                results.append(found)
            if found.box is None or found.status == "time_limit":
                break
            # Votes come from up to half a pixel beyond the box's own pixels.
            voted = (abs(words.points + 0.5 - centre) <= half).all(1) & left
            if not voted.any():
                break
            left &= ~voted
            if limit is not None:
                budget["time_limit"] = max(0, start + limit - monotonic())
        return results

    def _contents(self) -> Contents:
        return {"size": self.size, "scale_step": self.scale_step}, {"votes": self.votes}

    @classmethod
    def _restore(cls, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(arrays["votes"], **header)


def _bin(size: ArrayLike, shape: tuple[int, ...], scale_step: float) -> Floats:
    """A bin's width, height and depth in log scale."""
    if not 1 < scale_step < np.inf:
        raise ValueError(f"scale_step must be above 1, not {scale_step}")
    return np.append(np.divide(size, np.maximum(shape[:1:-1], 1)), np.log(scale_step))


def _blurred(counts: Floats, axis: int) -> Floats:
    """Shares some of each count with the next bins, since objects vary in shape."""
    here = np.arange(counts.shape[axis])
    before, after = (counts.take(here + shift, axis, mode="clip") for shift in (-1, 1))
    return 0.7 * counts + 0.15 * (before + after)
