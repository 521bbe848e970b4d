"""The samples of one class that are still undecided."""

from collections.abc import Sequence
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from waldvision.boost.source import M, Samples, Scores, Source, Stage

#: A pool is refilled once this share of it is left.
_REFILL_BELOW = 0.5
#: After a refill that fell short, the next waits until the classifier has grown by this factor.
_RETRY_GROWTH = 1.1
#: A refill that brings under this share of the pool is dry, and the next waits for longer.
_DRY_SHARE, _DRY_GROWTH = 0.03, 2.0


class Pool(Generic[M]):
    """``samples[rows]`` are the members, and ``scores`` theirs."""

    def __init__(self, source: Source[M], size: int, *, positive: bool, held_out: bool) -> None:
        self._source, self.size = source, size
        self._positive, self._held_out = positive, held_out
        self._retry_at = 0.0
        self.samples: Samples = np.empty(0)
        self.rows: NDArray[np.intp] = np.empty(0, np.intp)
        self.scores: Scores = np.empty(0, np.int32)
        self._undecided: NDArray[np.bool_] = np.empty(0, bool)
        #: Whether the last refill brought too few.
        self.short = False

    def __len__(self) -> int:
        return len(self.rows)

    def refill(self, stages: Sequence[Stage[M]]) -> None:
        """Draw new members if too few are undecided."""
        undecided = self._undecided.sum() if len(self) else 0
        if undecided > _REFILL_BELOW * self.size or len(stages) < self._retry_at:
            return
        wanted = self.size - int(undecided)
        samples, scores = self._source.draw(
            wanted, stages, positive=self._positive, held_out=self._held_out
        )
        self.short = undecided + len(scores) <= _REFILL_BELOW * self.size
        growth = _DRY_GROWTH if len(scores) < _DRY_SHARE * self.size else _RETRY_GROWTH
        self._retry_at = len(stages) * growth + 1 if self.short else 0
        if len(scores) == 0:
            return
        flags = np.ones(len(scores), bool)
        if len(self):
            # Decided members that were kept for want of others give way, easiest first.
            margins = self.scores if self._positive else -self.scores
            order = np.lexsort((margins, ~self._undecided))
            staying = np.sort(order[: self.size - len(scores)])
            samples = np.concatenate([self.samples[self.rows[staying]], samples])
            scores = np.concatenate([self.scores[staying], scores])
            flags = np.concatenate([self._undecided[staying], flags])
        self.clear()
        self.samples, self.scores, self._undecided = samples, scores, flags
        self.rows = np.arange(len(scores))
        self._measure = self._source.tabulate(samples)

    def clear(self) -> None:
        """Drop all members, and the memory that they hold."""
        self.samples, self.rows, self.scores = np.empty(0), self.rows[:0], self.scores[:0]
        self._undecided = np.empty(0, bool)
        self._measure = lambda measurement: np.empty(0, np.intp)

    def measure(self, measurement: M) -> NDArray[Any]:
        """The bin of each member."""
        return self._measure(measurement).take(self.rows) if len(self) else self.rows

    def add(self, outputs: NDArray[np.int8], bins: NDArray[Any]) -> None:
        self.scores += outputs.take(bins)

    def prune(self, stage: Stage[M]) -> None:
        """Let decided members go.

        A training pool that cannot be refilled keeps them, so that boosting can go on widening
        the margin.
        """
        if len(self) == 0 or (stage.reject == -np.inf and stage.accept == np.inf):
            return
        self._undecided &= (self.scores > stage.reject) & (self.scores < stage.accept)
        if self._held_out or not self.short:
            staying = self._undecided
            self.rows, self.scores = self.rows[staying], self.scores[staying]
            self._undecided = np.ones(len(self.rows), bool)
