"""Ways to raise the dual of ``|w|**2 / 2 + C * sum(slacks)``.

Every solver holds feasible multipliers, so its ``dual`` is a lower bound on the objective. Only
``measure``, a pass of the oracle at fixed weights, gives an upper bound.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from waldvision import _core
from waldvision.data.arrays import Floats
from waldvision.structured.oracle import Answer, Oracle
from waldvision.structured.vectors import Vector


class Solver(ABC):
    #: Whether a warm start may bring more examples.
    GROWS = True

    def __init__(self, size: int, cap: float, nonnegative: Sequence[int], seed: int) -> None:
        self.cap, self._random = cap, np.random.default_rng(seed)

    def set_cap(self, cap: float) -> None:
        self.cap = cap

    @abstractmethod
    def dual(self) -> float: ...

    @abstractmethod
    def advance(self, oracle: Oracle, wanted: float) -> float:
        """Do about a pass of work towards a gap of ``wanted``, and return a guess of the gap."""

    @abstractmethod
    def measure(self, oracle: Oracle) -> tuple[Any, float]:
        """Weights and their objective."""

    def _objective(
        self, weights: Floats, oracle: Oracle
    ) -> tuple[float, list[tuple[Answer, Vector]]]:
        planes = [
            (answer, oracle.difference(answer))
            for answer in oracle.ask(weights, range(len(oracle)))
        ]
        slack = sum(max(0, answer.loss - plane.dot(weights)) for answer, plane in planes)
        return float(weights @ weights / 2 + self.cap * slack), planes


def read_only(weights: Floats) -> Floats:
    weights.flags.writeable = False
    return weights


class ByExample(Solver):
    """Cutting planes with a working set for each example (Tsochantaridis and others, 2005)."""

    #: Re-solving between parts of a pass saves many passes.
    _PARTS, _LEAST_PART = 8, 16

    @abstractmethod
    def _offer(self, oracle: Oracle, examples: Sequence[int]) -> float:
        """Add the examples' most violated planes, and return their share of the gap."""

    @abstractmethod
    def _solve(self, tolerance: float, last: bool) -> None: ...

    def advance(self, oracle: Oracle, wanted: float) -> float:
        count = int(np.clip(len(oracle) // self._LEAST_PART, 1, self._PARTS))
        gaps = []
        for part in np.array_split(self._random.permutation(len(oracle)), count):
            gaps.append(self._offer(oracle, part.tolist()))
            self._solve(0.2 * max(wanted, gaps[-1]), len(gaps) == count)
        return sum(gaps)


class NSlack(ByExample):
    _PATIENCE, _SWEEPS = 4, 30

    def __init__(self, size: int, cap: float, nonnegative: Sequence[int], seed: int) -> None:
        super().__init__(size, cap, nonnegative, seed)
        self._planes = _core.WorkingSet(size, cap, nonnegative, seed)

    def set_cap(self, cap: float) -> None:
        super().set_cap(cap)
        self._planes.set_cap(cap)

    def dual(self) -> float:
        return self._planes.dual()

    def _offer(self, oracle: Oracle, examples: Sequence[int]) -> float:
        answers = oracle.ask(read_only(self._planes.weights()), examples)
        return sum(
            self._planes.add(one.example, one.loss, *oracle.difference(one)[:2])[1]
            for one in answers
        )

    def _solve(self, tolerance: float, last: bool) -> None:
        self._planes.solve(tolerance, self._SWEEPS * (10 if last else 1))
        if last:
            self._planes.prune(self._PATIENCE)

    def measure(self, oracle: Oracle) -> tuple[Floats, float]:
        objective, planes = self._objective(weights := read_only(self._planes.weights()), oracle)
        for answer, plane in planes:
            self._planes.add(answer.example, answer.loss, plane.indices, plane.values)
        return weights, objective


class OneSlack(Solver):
    """Each cut sums a plane of every example (Joachims, Finley and Yu, 2009).

    Cuts are made from cached planes for as long as that gains much.
    """

    GROWS = False
    _CACHED_CUTS, _CUT_PATIENCE, _CACHE_PATIENCE = 200, 50, 5

    def __init__(self, size: int, cap: float, nonnegative: Sequence[int], seed: int) -> None:
        super().__init__(size, cap, nonnegative, seed)
        self._cuts = _core.WorkingSet(size, cap, nonnegative, seed)
        self._cache = _core.WorkingSet(size, cap, [], seed)

    def set_cap(self, cap: float) -> None:
        super().set_cap(cap)
        self._cuts.set_cap(cap)

    def dual(self) -> float:
        return self._cuts.dual()

    def advance(self, oracle: Oracle, wanted: float) -> float:
        first = None
        for _ in range(self._CACHED_CUTS):
            loss, features = self._cache.joint_plane(self._cuts.weights())
            gap = self._cuts.add(0, loss, None, features)[1]
            first = gap if first is None else first
            if gap <= max(wanted / 2, first / 10):
                break
            self._cuts.solve(0.1 * max(wanted, first / 10), 100)
            self._cuts.prune(self._CUT_PATIENCE)
        # The next thing to do is always a real pass.
        return 0

    def measure(self, oracle: Oracle) -> tuple[Floats, float]:
        objective, planes = self._objective(weights := read_only(self._cuts.weights()), oracle)
        self._cache.joint_plane(weights)
        self._cache.prune(self._CACHE_PATIENCE)
        for answer, plane in planes:
            self._cache.add(answer.example, answer.loss, plane.indices, plane.values)
        return weights, objective


class FrankWolfe(Solver):
    """Block-coordinate Frank-Wolfe, with averaged weights (Lacoste-Julien and others, 2013)."""

    def __init__(self, size: int, cap: float, nonnegative: Sequence[int], seed: int) -> None:
        super().__init__(size, cap, nonnegative, seed)
        self._floors = np.full(size, -np.inf)
        self._floors[list(nonnegative)] = 0
        self._clips = len(nonnegative) > 0
        self._free, self._average, self._averaged = np.zeros(size), np.zeros(size), 0
        self._shares: dict[int, tuple[Vector, float]] = {}

    def set_cap(self, cap: float) -> None:
        factor = cap / self.cap
        super().set_cap(cap)
        self._free *= factor
        self._shares = {
            i: (share.scaled(factor), loss * factor) for i, (share, loss) in self._shares.items()
        }
        self._averaged = 0

    def _weights(self) -> Floats:
        return read_only(np.maximum(self._free, self._floors) if self._clips else self._free.view())

    def dual(self) -> float:
        return (
            sum(loss for _, loss in self._shares.values())
            - float(np.square(self._weights()).sum()) / 2
        )

    def advance(self, oracle: Oracle, wanted: float) -> float:
        total = 0.0
        for done, index in enumerate(self._random.permutation(len(oracle)).tolist()):
            (answer,) = oracle.ask(weights := self._weights(), [index])
            corner = oracle.difference(answer).scaled(self.cap)
            share, loss = self._shares.get(index) or (corner.scaled(0), 0.0)
            direction, gain = corner.plus(share, -1), self.cap * answer.loss - loss
            gap = max(0.0, gain - direction.dot(weights))
            step = min(1.0, gap / max(float(direction.values @ direction.values), 1e-300))
            direction.add_to(self._free, step)
            self._shares[index] = share.plus(direction, step), loss + step * gain
            total += gap
            # Averaging touches every weight, which a sparse step does not.
            if done % max(1, len(oracle) // 32) == 0:
                self._average += 2 / (self._averaged + 2) * (self._weights() - self._average)
                self._averaged += 1
        # The average is usually much nearer the optimum than the iterates.
        return total / 4

    def measure(self, oracle: Oracle) -> tuple[Floats, float]:
        weights = read_only(self._average.copy())
        return weights, self._objective(weights, oracle)[0]
