"""The best labelling whose foreground is connected (Nowozin and Lampert, 2009).

If nodes a and b are foreground, so is a node of every set S that separates them:
``y[a] + y[b] - sum(y[S]) <= 1``. Violated sets are found by maximum flow and added, first to the
linear relaxation and then to the integer program.

The energy is submodular, so a connected foreground never loses by taking in the whole of a
component of the plain minimum that it touches, and gains nothing without one. Each component
therefore becomes one node, a *terminal*, and only terminals have to be connected.
"""

import time
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.arrays import Floats
from waldvision.segment.energy import Energy, Labelling

#: Of the largest coefficient: smaller gaps are within HiGHS's tolerances.
_TOLERANCE = 1e-6
_LEAST_VIOLATION = 1e-3
#: A round stops looking at further pairs once it has this many constraints.
_ENOUGH_CUTS = 150


def segment_connected(
    costs: ArrayLike, edges: ArrayLike, weights: ArrayLike = 0.0, *, time_limit: float | None = 60.0
) -> Labelling:
    """Find the connected foreground, possibly empty, with the least energy.

    Parameters
    ----------
    costs : (N,) or (N, 2) array_like
        What each node costs as foreground; or as background and as foreground.
    edges : (E, 2) array_like
        Pairs of neighbouring nodes.
    weights : float or (E,) array_like
        What an edge costs if its nodes have different labels. Not negative.
    time_limit : float or None
        Seconds after which the best connected labelling so far is returned, with its gap. The
        problem is NP-hard.

    Examples
    --------
    >>> segment_connected([-3, 1, -2, 5, -1], [(0, 1), (1, 2), (2, 3), (3, 4)]).foreground
    array([ True,  True,  True, False, False])
    """
    if time_limit is not None and not time_limit >= 0:
        raise ValueError(f"time_limit must be at least 0 seconds, not {time_limit}")
    end = time.monotonic() + (np.inf if time_limit is None else time_limit)
    whole = Energy.of(costs, edges, weights)
    plain = whole.minimum()
    groups = whole.components(plain) if plain.any() else np.zeros(len(plain), int)
    terminals = np.unique(groups[plain])
    if len(terminals) <= 1:
        return Labelling(plain, whole(plain))

    energy = whole.merged(groups)
    program = _Program(energy, terminals[np.argsort(energy.alone()[terminals], kind="stable")])
    shares = np.isin(np.arange(len(energy.costs)), terminals).astype(float)
    best, bound, rounds, integer = np.zeros(len(shares), bool), whole(plain), 0, False
    while True:
        best = min(best, *(_best_part(energy, shares > level) for level in (0.01, 0.5)), key=energy)
        if (proven := energy(best) - bound <= _TOLERANCE * program.unit) or time.monotonic() >= end:
            gap = 0.0 if proven else energy(best) - bound
            return Labelling(
                best[groups],
                whole(best[groups]),
                gap,
                "optimal" if proven else "time_limit",
                rounds,
            )
        integer |= not program.separate(shares, end)
        solved, raised = program.solve(integer, end - time.monotonic())
        shares, bound, rounds = shares if solved is None else solved, max(bound, raised), rounds + 1


def _best_part(energy: Energy, foreground: NDArray[np.bool_]) -> NDArray[np.bool_]:
    groups = energy.components(foreground)
    return np.asarray(groups == energy.merged(groups).alone().argmin())


class _Program:
    """A share for each node and, for each edge, the excess of one node's over the other's."""

    def __init__(self, energy: Energy, terminals: NDArray[Any]) -> None:
        self._energy, self._terminals = energy, terminals.tolist()
        nodes, (first, second), weights = len(energy.costs), energy.edges.T, energy.weights
        # |a - b| is 2 max(a - b, 0) - (a - b), which needs one constraint and not two.
        linear = (
            energy.costs + np.bincount(second, weights, nodes) - np.bincount(first, weights, nodes)
        )
        self._objective = np.r_[linear, 2 * weights]
        self.unit = float(abs(self._objective).max())
        self._rows = [
            ([a], [b, nodes + edge], 0)
            for edge, (a, b) in enumerate(energy.edges.tolist())
            if weights[edge] > 0
        ]

    def separate(self, shares: Floats, end: float) -> bool:
        """Add constraints that ``shares`` violate, and tell whether there were any."""
        before = len(self._rows)
        for a, b in combinations(
            [one for one in self._terminals if shares[one] > _LEAST_VIOLATION], 2
        ):
            if len(self._rows) >= before + _ENOUGH_CUTS or time.monotonic() >= end:
                break
            if (limit := shares[a] + shares[b] - 1 - _LEAST_VIOLATION) > 0:
                cuts = {
                    tuple(cut)
                    for ends in ((a, b), (b, a))
                    for cut in _core.separators(shares, self._energy.edges, ends, limit)
                }
                self._rows += [([a, b], list(cut), 1) for cut in sorted(cuts)]
        return len(self._rows) > before

    def solve(self, integer: bool, seconds: float) -> tuple[Floats | None, float]:
        """The nodes' shares, if there was time for any, and a lower bound on the energy."""
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import csr_array

        nodes, rows = len(self._energy.costs), self._rows
        signs = [
            sign for plus, minus, _ in rows for sign in [1.0] * len(plus) + [-1.0] * len(minus)
        ]
        columns = np.array([column for plus, minus, _ in rows for column in plus + minus], np.int32)
        starts = np.cumsum(
            [0, *(len(plus) + len(minus) for plus, minus, _ in rows)], dtype=np.int32
        )
        matrix = csr_array((np.array(signs), columns, starts), (len(rows), len(self._objective)))
        result = milp(
            self._objective / self.unit,
            integrality=int(integer) * (np.arange(len(self._objective)) < nodes).astype(int),
            bounds=Bounds(0, 1),
            constraints=LinearConstraint(matrix, -np.inf, [limit for *_, limit in rows]),
            options={"time_limit": max(seconds, 1e-3), "mip_rel_gap": 0},
        )
        if result.status > 1:
            raise RuntimeError(f"HiGHS failed: {result.message}")
        bound = result.fun if result.status == 0 else result.mip_dual_bound if integer else None
        shares = None if result.x is None else result.x[:nodes].clip(0, 1)
        return shares, -np.inf if bound is None else self._energy.constant + bound * self.unit
