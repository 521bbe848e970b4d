"""The best box, the k best, and the sliding window to compare with."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from waldvision import _core
from waldvision.data.arrays import Floats, as_finite, as_whole, snapshots
from waldvision.search.options import (
    MEMORY_LIMIT,
    Budget,
    Options,
    SearchResult,
    Size,
    checked_status,
    settings,
)
from waldvision.search.qualities import PointSum, QualityLike, VideoSum, as_spec


def best_box(
    quality: QualityLike,
    *,
    min_size: Size | None = None,
    max_size: Size | None = None,
    min_aspect: float | None = None,
    max_aspect: float | None = None,
    min_score: float | None = None,
    max_steps: int | None = None,
    time_limit: float | None = None,
    memory_limit: int = MEMORY_LIMIT,
) -> SearchResult[int]:
    """Find the box that scores most, of all that hold at least one pixel.

    Parameters
    ----------
    quality : (H, W) array_like, or a quality function from :mod:`waldvision.search`
        An array holds finite weights, which a box sums; negative ones count against it.
    min_size, max_size : float or (width, height)
        Limits on a box's shorter side, or on each side.
    min_aspect, max_aspect : float
        Limits on width over height.
    min_score : float
        Only boxes that score above this count. 0 makes "no object" a possible answer.
    max_steps, time_limit : int, float
        Stop early, with the best box so far. The result's ``gap`` bounds what was missed. Tables
        are always built, so the time of that is the least that a search takes.
    memory_limit : int
        Bytes for the queue. Past it the search stops in the same way, and warns.

    Examples
    --------
    >>> best_box([[-1, 2, 3], [-1, -4, 1]]).box
    (1, 0, 3, 1)
    """
    options = Options(
        min_size=min_size,
        max_size=max_size,
        min_aspect=min_aspect,
        max_aspect=max_aspect,
        min_score=min_score,
        max_steps=max_steps,
        time_limit=time_limit,
        memory_limit=memory_limit,
    )
    return _search([quality], 1, options)[0][0]


def best_box_batch(
    qualities: Iterable[QualityLike], **options: Unpack[Options]
) -> list[SearchResult[int]]:
    """:func:`best_box` of each, shared out among the threads. Budgets apply to each."""
    return [results[0] for results in _search(snapshots(qualities), 1, options)]


def best_boxes(quality: QualityLike, k: int, **options: Unpack[Options]) -> list[SearchResult[int]]:
    """Up to ``k`` boxes, each the best that shares no pixel with those before it.

    In a video they share no pixel of the same frame. ``max_steps`` applies to each box and
    ``time_limit`` to all. If a budget runs out before any box is found, the last result says so.

    Examples
    --------
    >>> [found.box for found in best_boxes([[2, -9, 3, 1, -9, 1]], 5, min_score=1)]
    [(2, 0, 4, 1), (0, 0, 1, 1)]
    """
    found = (
        _best_volumes(quality, k, options)
        if isinstance(quality, VideoSum)
        else _search([quality], k, options)[0]
    )
    return [result for result in found if result.status != "no_box"]


def sliding_window(
    quality: QualityLike,
    *,
    step: int,
    sizes: Iterable[Sequence[int]] | None = None,
    **options: Unpack[Options],
) -> SearchResult[int]:
    """The baseline: score each box whose top left corner is at a multiple of ``step``.

    ``sizes`` lists the (width, height) to try. By default they are all multiples of ``step``.
    """
    sides = None if sizes is None else [[as_whole(n, "a side", 1) for n in size] for size in sizes]
    found = SearchResult(
        *_core.sliding_window(as_spec(quality), as_whole(step, "step", 1), sides, settings(options))
    )
    return replace(found, status="sampled") if found.status == "optimal" else found


def score_boxes(quality: QualityLike, boxes: ArrayLike) -> Floats:
    """The score of each of the (N, 4) boxes, with edges rounded to whole pixels."""
    edges = as_finite(boxes, "boxes", "N, 4").round()
    if ((edges < 0) | (edges >= 2**31)).any():
        raise ValueError("boxes must lie inside the image")
    return _core.upper_bounds(as_spec(quality), np.tile(edges, 2).astype(np.uint32))


def as_result(fields: tuple[Any, ...]) -> SearchResult[Any]:
    box, score, gap, status, *rest = fields
    return SearchResult(box, score, gap, checked_status(status, box is not None, gap), *rest)


def _search(
    qualities: Iterable[QualityLike], count: int, options: Options
) -> list[list[SearchResult[int]]]:
    checked = settings(options, count)
    limited = any(
        value is not None for name, value in options.items() if name not in Budget.__optional_keys__
    )
    jobs, axes = [], {}
    for index, quality in enumerate(qualities):
        # A box that gains anything can be shrunk onto its points.
        if isinstance(quality, PointSum) and count == 1 and not limited:
            weights, *places = quality._compressed()
            if weights.max(initial=0) > 0:
                quality, axes[index] = weights, places
        jobs.append((as_spec(quality), None))
    results = [list(map(as_result, found)) for found in _core.best_boxes(jobs, checked)]
    for index, (xs, ys) in axes.items():
        if box := (found := results[index][0]).box:
            edges = (
                int(xs[box[0]]),
                int(ys[box[1]]),
                int(xs[box[2] - 1]) + 1,
                int(ys[box[3] - 1]) + 1,
            )
            results[index] = [replace(found, box=edges)]
    return results


def _best_volumes(video: VideoSum, count: int, options: Options) -> list[SearchResult[int]]:
    rest, results, start = VideoSum(video.weights.copy()), list[SearchResult[int]](), monotonic()
    # Any volume with a pixel of this weight scores below all that have none.
    mass, limit = float(abs(video.weights).sum()) + 1, options.get("time_limit")
    floor = options.get("min_score")
    options = {**options, "min_score": -mass if floor is None else max(floor, -mass)}
    for _ in range(as_whole(count, "k", 0)):
        results.append(found := best_box(rest, **options))
        if found.box is None or found.frames is None or found.status == "time_limit":
            break
        left, top, right, bottom = found.box
        rest.weights[slice(*found.frames), top:bottom, left:right] = -2 * mass
        if limit is not None:
            options["time_limit"] = max(0, start + limit - monotonic())
    return results
