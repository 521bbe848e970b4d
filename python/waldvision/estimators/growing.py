"""Runs the WaldBoost loop on a table, as one chain of stages or as a tree that ends in chains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waldvision.boost.source import Samples, Scores, Stage, Weighted
from waldvision.boost.thresholds import WaldTest
from waldvision.boost.waldboost import Boosting, WaldBoost
from waldvision.data.arrays import Floats
from waldvision.estimators.stumps import Stump, Table, real_z

UNIT = 1 / 32
#: A node branches only if each branch gets this many held-out samples of each class.
_LEAST_TO_BRANCH = 60
#: The price of a round, in median features. Lower ones reuse features more and lose accuracy.
_ROUND_PRICE = 4


@dataclass
class Node:
    """Stages, then a child for each bin of the last, or else a last word by ``threshold``."""

    stages: list[Stage[Stump]]
    children: list["Node"] = field(default_factory=list)
    threshold: float = 0.0


@dataclass
class Grower:
    table: Table
    positive: NDArray[np.bool_]
    held_out: NDArray[np.bool_]
    costs: Floats

    def grow(
        self,
        rows: NDArray[Any],
        scores: Scores,
        test: WaldTest,
        measured: frozenset[int],
        rounds: int,
        depth: int,
    ) -> Node:
        """``rows`` reach the node with ``scores``, having had the features ``measured``."""
        source = _Rows(self, rows, scores, set(measured))
        counts = np.bincount(2 * self.held_out[rows] + ~self.positive[rows], minlength=4).tolist()
        settings = Boosting(
            pool=(counts[0], counts[1]),
            held_out_pool=(counts[2], counts[3]),
            shrinkage=0.5,
            smoothing=1 / max(1, sum(counts[:2])),
            unit=UNIT,
        )
        loop, node = iter(WaldBoost(source, test, settings)), Node([])
        for stage in islice(loop, rounds):
            node.stages.append(stage)
            bins = self.table.bins(stage.measurement, rows)
            scores = scores + stage.outputs[bins]
            open_ = (scores > stage.reject) & (scores < stage.accept)
            rows, scores, bins = rows[open_], scores[open_], bins[open_]
            shares = np.bincount(
                (2 * bins + self.positive[rows])[self.held_out[rows]], minlength=4
            ).reshape(2, 2)
            if depth and len(node.stages) < rounds and shares.min() >= _LEAST_TO_BRANCH:
                # The branches share out what is undecided, so the errors still sum to the bound.
                for side, (bad, good) in enumerate(shares / shares.sum(0)):
                    part = replace(
                        test,
                        positive_mass=good * test.positive_mass,
                        negative_mass=bad * test.negative_mass,
                    )
                    node.children.append(
                        self.grow(
                            rows[bins == side],
                            scores[bins == side],
                            part,
                            frozenset(source.measured),
                            rounds - len(node.stages),
                            depth - 1,
                        )
                    )
                return node
            if not len(rows):
                break
        node.threshold = _last_word(scores, self.positive[rows], self.held_out[rows])
        return node


def _last_word(scores: Scores, positive: NDArray[np.bool_], held_out: NDArray[np.bool_]) -> float:
    """Boosting aims at even odds at 0. Held-out samples move that only on clear evidence."""
    if not held_out.any():
        return 0.5
    own, signs = scores[held_out], 2 * positive[held_out] - 1
    cuts = np.r_[0, own.min() - 1, np.unique(own)] + 0.5
    errors = np.r_[0, signs[np.argsort(own)].cumsum()][np.searchsorted(np.sort(own), cuts)]
    moved = abs(np.searchsorted(np.sort(own), cuts) - np.count_nonzero(own <= 0))
    return float(cuts[(errors + 2 * np.sqrt(moved)).argmin()])


class _Rows:
    """The rows of a table as a source. Each is handed out once."""

    bins = 2

    def __init__(
        self, grower: Grower, rows: NDArray[Any], scores: Scores, measured: set[int]
    ) -> None:
        self._grower, self._rows, self._scores, self.measured = grower, rows, scores, measured

    def draw(
        self, count: int, stages: Sequence[Stage[Stump]], *, positive: bool, held_out: bool
    ) -> tuple[Samples, Scores]:
        own = (
            (self._grower.positive[self._rows] == positive)
            & (self._grower.held_out[self._rows] == held_out)
            & (not stages)
        )
        return self._rows[own], self._scores[own]

    def select(self, positives: Weighted, negatives: Weighted) -> Stump:
        table, costs = self._grower.table, self._grower.costs.copy()
        z = real_z(
            *(
                table.sides(side.samples[side.rows], side.weights / 2)
                for side in (positives, negatives)
            )
        )
        # Progress for its price. Even a known feature costs a round.
        costs[list(self.measured)] = 0
        prices = costs + _ROUND_PRICE * (np.median(self._grower.costs) or 1e-9)
        stump = table.best(-np.log(z.clip(1e-12)) * prices.min() / prices[:, None])
        self.measured.add(stump.feature)
        return stump

    def tabulate(self, samples: Samples) -> Callable[[Stump], NDArray[np.uint8]]:
        return lambda stump: self._grower.table.bins(stump, samples)
