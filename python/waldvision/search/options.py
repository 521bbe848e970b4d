"""What every search takes and gives."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeAlias, TypedDict, TypeVar

import numpy as np

from waldvision import _core
from waldvision.data.arrays import as_finite, as_whole

Status: TypeAlias = Literal[
    "optimal", "no_box", "max_steps", "time_limit", "memory_limit", "sampled"
]
Size: TypeAlias = float | Sequence[float]
Edge = TypeVar("Edge", int, float)

MEMORY_LIMIT = 2**28
_ANY_SIDE = 2**32 - 1


class SearchWarning(UserWarning):
    """A search ran out of memory before it had proved its answer."""


@dataclass(frozen=True)
class SearchResult(Generic[Edge]):
    """A box, how good it is, and the work that it took.

    Attributes
    ----------
    box : (left, top, right, bottom) or None
        Half-open, in pixels.
    score : float
        ``-inf`` without a box.
    gap : float
        No box scores more than ``score + gap``.
    status : str
        ``optimal``; ``no_box`` if none meets the limits; ``max_steps``, ``time_limit`` or
        ``memory_limit`` if the search was cut short; ``sampled`` for a sliding window.
    steps : int
        Sets of boxes that were split, or boxes that a sliding window scored.
    frames : (start, end) or None
        The half-open span, in a video.
    """

    box: tuple[Edge, Edge, Edge, Edge] | None
    score: float
    gap: float
    status: Status
    steps: int
    frames: tuple[int, int] | None = None


class Budget(TypedDict, total=False):
    """The keywords of :func:`best_box` that end a search."""

    min_score: float | None
    max_steps: int | None
    time_limit: float | None
    memory_limit: int


class Options(Budget, total=False):
    """All the keywords of :func:`best_box`."""

    min_size: Size | None
    max_size: Size | None
    min_aspect: float | None
    max_aspect: float | None


def settings(
    options: Any, count: int = 1, known: Any = Options, margin: float = 0
) -> _core.SearchOptions:
    """Check the keywords. Later boxes may reach into earlier ones by ``margin`` of their sides."""
    if unknown := options.keys() - known.__optional_keys__:
        raise TypeError(
            f"unknown keyword {min(unknown)!r}; choose from {sorted(known.__optional_keys__)}"
        )
    given = {name: value for name, value in options.items() if value is not None}
    least, most, shorter = [1, 1], [_ANY_SIDE] * 2, _ANY_SIDE
    if "min_size" in given:
        least = [max(1, math.ceil(side)) for side in (2 * _sides(given, "min_size"))[:2]]
    if "max_size" in given:
        most = [math.floor(side) for side in _sides(given, "max_size")]
        if len(most) == 1:
            most, shorter = [_ANY_SIDE] * 2, most[0]
    return _core.SearchOptions(
        (least, most, shorter, (given.get("min_aspect", 0), given.get("max_aspect", math.inf))),
        as_whole(count, "k", 0),
        margin,
        given.get("min_score", -math.inf),
        as_whole(given.get("max_steps", 2**63), "max_steps", 0, 2**63),
        as_whole(given.get("memory_limit", MEMORY_LIMIT), "memory_limit", 1, 2**63),
        given.get("time_limit"),
    )


def _sides(given: dict[str, Any], name: str) -> list[float]:
    value = given[name]
    sides = as_finite(np.minimum(np.atleast_1d(value), float(_ANY_SIDE)), name, "N")
    if len(sides) not in (1, 2) or sides.min() < (name == "max_size"):
        raise ValueError(
            f"{name} must be a positive number of pixels or (width, height), not {value!r}"
        )
    return list(sides.tolist())


def checked_status(status: Status, found: bool, gap: float) -> Status:
    """Warn of the one limit that the caller may not know about."""
    if status == "memory_limit":
        warnings.warn(
            f"the search reached memory_limit, and a box may score up to {gap:g} more; raise the "
            "limit, use a coarser grid or limit the size of boxes",
            SearchWarning,
            stacklevel=4,
        )
    return "no_box" if status == "optimal" and not found else status
