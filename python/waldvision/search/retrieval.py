"""Localized retrieval: which images hold something like this region, and where."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.boxes import Boxes
from waldvision.data.archive import Archived, Contents
from waldvision.data.arrays import Floats, as_finite, as_whole, snapshots
from waldvision.data.images import ImageLike
from waldvision.parallel.threads import ordered_map
from waldvision.search.options import Options, Status, checked_status, settings
from waldvision.search.vocabulary import VisualWords
from waldvision.search.words import MAX_WORDS, Words, as_size


@dataclass(frozen=True, eq=False)
class Retrieval:
    """The best images, best first, with the best box of each.

    ``images`` are positions in the index. No other box scores more than ``gap`` above the last
    score. ``status`` and ``steps`` are as in :class:`SearchResult`.
    """

    images: NDArray[np.intp]
    names: tuple[str, ...]
    boxes: Boxes
    scores: Floats
    gap: float
    status: Status
    steps: int

    def __len__(self) -> int:
        return len(self.images)


@dataclass(frozen=True)
class _Entry:
    name: str
    size: tuple[int, int]
    cell: int
    words: _core.Words
    vocabulary: int


class ImageIndex(Archived):
    """A collection of images that can be searched for a region.

    Parameters
    ----------
    extractor : VisualWords, optional
        Finds the words of images. Without it, give :class:`Words` wherever an image is asked for.
    cells : int
        Box edges lie on a grid with at most this many cells along an image's longer side. Time
        grows with about the third power of it.
    """

    _KIND = "image-index"
    _MAX_BYTES = 2**36

    def __init__(self, extractor: VisualWords | None = None, *, cells: int = 32) -> None:
        if extractor is not None and not isinstance(extractor, VisualWords):
            raise TypeError("extractor must be a VisualWords, such as VisualWords.learn(images)")
        self.extractor, self.cells = extractor, as_whole(cells, "cells", 1, 1024)
        self._entries: list[_Entry] = []

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self._entries]

    def add(
        self, image: "ImageLike | Words", name: str | None = None, *, bgr: bool = False
    ) -> None:
        """Add an image. Its name is by default its path, or else its position."""
        self.extend([image], None if name is None else [name], bgr=bgr)

    def extend(
        self,
        images: Iterable["ImageLike | Words"],
        names: Iterable[str] | None = None,
        *,
        bgr: bool = False,
    ) -> None:
        """Add many images, in parallel. If one fails, those before it stay."""
        if isinstance(images, str | os.PathLike):
            raise TypeError("images must be a list of images; use add() for a single one")

        def entry(job: tuple[int, tuple["ImageLike | Words", str | None]]) -> _Entry:
            position, (image, name) = job
            if name is None:
                name = os.fspath(image) if isinstance(image, str | os.PathLike) else str(position)
            words = self._words(image, bgr)
            cell = self._cell(words.size)
            return _Entry(
                str(name),
                words.size,
                cell,
                words._on_grid(cell),
                int(words.words.max(initial=0)) + 1,
            )

        images = snapshots(images)
        named = (
            ((image, None) for image in images)
            if names is None
            else zip(images, names, strict=True)
        )
        for one in ordered_map(entry, enumerate(named, len(self))):
            self._entries.append(one)

    def query(
        self,
        image: "ImageLike | Words",
        box: ArrayLike | None = None,
        *,
        k: int = 10,
        measure: Literal["intersection", "chi-square"] = "intersection",
        min_points: float | None = None,
        bgr: bool = False,
        min_aspect: float | None = None,
        max_aspect: float | None = None,
        min_score: float | None = None,
        time_limit: float | None = None,
        memory_limit: int = 2**30,
    ) -> Retrieval:
        """The ``k`` images with the boxes most like ``box`` in ``image``, or like all of it.

        Scores are those of :class:`HistogramIntersection` or :class:`ChiSquare`. ``min_points`` is
        by default half the points of the query. The other keywords are those of :func:`best_box`.
        """
        if measure not in ("intersection", "chi-square"):
            raise ValueError(f"measure must be 'intersection' or 'chi-square', not {measure!r}")
        entries = self._entries.copy()
        counts = self._words(image, bgr).histogram(
            max((entry.vocabulary for entry in entries), default=0), box
        )
        if not counts.any():
            raise ValueError(f"the query holds no words; is the box {box!r} inside its image?")
        least = max(1, counts.sum() / 2) if min_points is None else min_points
        options = Options(
            min_aspect=min_aspect,
            max_aspect=max_aspect,
            min_score=min_score,
            time_limit=time_limit,
            memory_limit=memory_limit,
        )
        query = _core.Query(counts.astype(np.float64), measure == "chi-square", least)
        hits, gap, status, steps = _core.retrieve(
            [entry.words for entry in entries], query, settings(options, k)
        )
        boxes = [
            np.minimum(np.multiply(edges, entries[i].cell), 2 * entries[i].size)
            for i, edges, _ in hits
        ]
        return Retrieval(
            np.array([i for i, *_ in hits], np.intp),
            tuple(entries[i].name for i, *_ in hits),
            np.array(boxes, np.float64).reshape(-1, 4),
            np.array([score for *_, score in hits]),
            gap,
            checked_status(status, bool(hits), gap),
            steps,
        )

    def _cell(self, size: tuple[int, int]) -> int:
        """A multiple of the extractor's step, so that every cell has as many points."""
        step = self.extractor.step if self.extractor else 1
        return step * max(1, -(-max(size) // (self.cells * step)))

    def _words(self, image: "ImageLike | Words", bgr: bool) -> Words:
        if isinstance(image, Words):
            return image
        if self.extractor is None:
            raise TypeError("this index has no extractor, so it takes Words and not images")
        return self.extractor(image, bgr=bgr)

    def _contents(self) -> Contents:
        entries = self._entries.copy()
        rows = [entry.words.rows() for entry in entries]
        extractor, arrays = self.extractor._contents() if self.extractor else (None, {})
        return {"cells": self.cells, "extractor": extractor}, {
            **arrays,
            # Names are data: safetensors limits the size of its header.
            "names": np.frombuffer(
                "".join(entry.name for entry in entries).encode(errors="surrogatepass"), np.uint8
            ),
            "images": np.array(
                [
                    [*entry.size, len(own), len(entry.name)]
                    for entry, own in zip(entries, rows, strict=True)
                ],
                np.uint32,
            ).reshape(-1, 4),
            "cells": np.vstack(
                [np.empty((0, 2), np.uint16), *(own[:, :2].astype(np.uint16) for own in rows)]
            ),
            "words": np.concatenate([np.empty(0, np.uint32), *(own[:, 2] for own in rows)]),
        }

    @classmethod
    def _restore(cls, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        extractor = header["extractor"] and VisualWords._restore(header["extractor"], arrays)
        index, names = (
            cls(extractor, cells=header["cells"]),
            arrays["names"].tobytes().decode(errors="surrogatepass"),
        )
        images, cells, words = (
            as_finite(arrays["images"], "images", "N, 4", np.int64),
            arrays["cells"],
            arrays["words"],
        )
        if (
            (images < 0).any()
            or (*images[:, 2:].sum(0), len(words)) != (len(words), len(names), len(cells))
            or words.max(initial=0) >= MAX_WORDS
        ):
            raise ValueError("its tables do not fit each other")
        for (*sides, count, length), (end, name_end) in zip(
            images.tolist(), images[:, 2:].cumsum(0).tolist(), strict=True
        ):
            size, rows = (
                as_size(sides),
                np.c_[cells[end - count : end], words[end - count : end]].astype(np.uint32),
            )
            cell = index._cell(size)
            placed = _core.Words([-(-side // cell) for side in size], rows)
            index._entries.append(
                _Entry(
                    names[name_end - length : name_end],
                    size,
                    cell,
                    placed,
                    int(rows[:, 2].max(initial=0)) + 1,
                )
            )
        return index
