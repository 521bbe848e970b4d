"""Binary energies on graphs, and their minimum."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.arrays import Floats, as_finite, as_real


@dataclass(frozen=True, eq=False)
class Labelling:
    """Which nodes are ``foreground``, and their ``energy``, at most ``gap`` above the optimum.

    ``status`` is ``optimal`` or ``time_limit``. ``rounds`` counts the programs that were solved.
    """

    foreground: NDArray[np.bool_]
    energy: float
    gap: float = 0.0
    status: Literal["optimal", "time_limit"] = "optimal"
    rounds: int = 0


@dataclass(frozen=True)
class Energy:
    """The costs of the foreground's nodes, plus the weights of the edges that leave it."""

    costs: Floats
    edges: NDArray[np.uint32]
    weights: Floats
    constant: float = 0.0

    @classmethod
    def of(cls, costs: ArrayLike, edges: ArrayLike, weights: ArrayLike) -> Self:
        both = as_real(costs, "costs").ndim == 2
        unary, pairs = (
            as_finite(costs, "costs", "N, 2" if both else "N"),
            as_finite(edges, "edges", "E, 2"),
        )
        if ((pairs < 0) | (pairs >= len(unary)) | (pairs != pairs.round())).any():
            raise ValueError(f"edges must hold node numbers from 0 and below {len(unary)}")
        each = as_finite(
            np.full(len(pairs), weights) if np.ndim(weights) == 0 else weights,
            "weights",
            str(len(pairs)),
        )
        if (each < 0).any():
            raise ValueError("weights must not be negative")
        constant = float(unary[:, 0].sum()) if both else 0.0
        return cls(
            unary[:, 1] - unary[:, 0] if both else unary, pairs.astype(np.uint32), each, constant
        )

    def __call__(self, foreground: NDArray[np.bool_]) -> float:
        cut = foreground[self.edges[:, 0]] != foreground[self.edges[:, 1]]
        return float(self.constant + self.costs[foreground].sum() + self.weights[cut].sum())

    def minimum(self) -> NDArray[np.bool_]:
        return _core.best_labelling(self.costs, self.edges, self.weights)

    def components(self, foreground: NDArray[np.bool_]) -> NDArray[Any]:
        """A number for each connected part of the foreground, and for each other node alone."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        inner = self.edges[foreground[self.edges].all(1)].astype(np.int32)
        graph = coo_array(
            (np.ones(len(inner)), (inner[:, 0], inner[:, 1])), (len(foreground), len(foreground))
        )
        return connected_components(graph, directed=False)[1]

    def merged(self, groups: NDArray[Any]) -> Self:
        """The energy in which each group is one node."""
        ends = np.sort(groups[self.edges], 1)
        between = ends[:, 0] != ends[:, 1]
        edges, places = np.unique(ends[between], axis=0, return_inverse=True)
        weights = np.bincount(places.ravel(), self.weights[between]).astype(np.float64)
        return type(self)(
            np.bincount(groups, self.costs).astype(np.float64),
            np.ascontiguousarray(edges, np.uint32),
            weights,
            self.constant,
        )

    def alone(self) -> Floats:
        """What each node adds as the only foreground, if no edge is a loop."""
        return self.costs + np.bincount(self.edges.ravel(), self.weights.repeat(2), len(self.costs))


def graph_cut(costs: ArrayLike, edges: ArrayLike, weights: ArrayLike = 0.0) -> Labelling:
    """The labelling of least energy, connected or not. See :func:`segment_connected`."""
    energy = Energy.of(costs, edges, weights)
    return Labelling(foreground := energy.minimum(), energy(foreground))
