"""Joint kernels, and the solver that works with them in the dual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.arrays import Floats, as_finite
from waldvision.structured.oracle import Oracle
from waldvision.structured.solvers import ByExample

Kernel: TypeAlias = Callable[[NDArray[Any], NDArray[Any]], ArrayLike]

#: The Gram matrix of this many planes takes 2 GiB.
MAX_PLANES = 2**14


def _products(kernel: Kernel, first: NDArray[Any], second: NDArray[Any]) -> Floats:
    if not len(first) or not len(second):
        return np.zeros((len(first), len(second)))
    return as_finite(kernel(first, second), "the result of kernel", f"{len(first)}, {len(second)}")


@dataclass(frozen=True, eq=False)
class Expansion:
    """Weights in a kernel's space: ``sum(coefficients[i] * kernel(support[i], .))``.

    ``w @ features`` scores one vector of joint features, or each column of several.
    """

    support: Floats
    coefficients: Floats
    kernel: Kernel

    def __matmul__(self, features: ArrayLike) -> Any:
        rows = np.atleast_2d(np.asarray(features, np.float64).T)
        scores = self.coefficients @ _products(self.kernel, self.support, rows)
        return scores if np.ndim(features) == 2 else float(scores[0])


@dataclass(frozen=True)
class RestrictionKernel:
    """Compares two (image, box) pairs by their crops and by their whole images.

    Joint features hold ``words`` counts from the crop, followed by any features of the whole
    image. The crops' kernel, ``"linear"`` or histogram ``"intersection"``, is multiplied by
    ``scale``, and the linear kernel of the rest by ``context``.
    """

    words: int
    crop: Literal["linear", "intersection"] = "intersection"
    scale: float = 1.0
    context: float = 1.0

    def __post_init__(self) -> None:
        if self.crop not in ("linear", "intersection"):
            raise ValueError(f"crop must be 'linear' or 'intersection', not {self.crop!r}")

    def __call__(self, first: NDArray[Any], second: NDArray[Any]) -> Floats:
        a, b = first[:, : self.words], second[:, : self.words]
        if self.crop == "linear":
            crops = a @ b.T
        else:
            crops = _core.intersection_kernel(
                np.ascontiguousarray(a, np.float32), np.ascontiguousarray(b, np.float32)
            ).astype(np.float64)
        return np.asarray(
            self.scale * crops + self.context * (first[:, self.words :] @ second[:, self.words :].T)
        )


class KernelNSlack(ByExample):
    """A plane is an example's truth less a rival, and is known only by its products."""

    _PARTS, _PATIENCE = 4, 2

    def __init__(self, kernel: Kernel, size: int, cap: float, seed: int) -> None:
        super().__init__(size, cap, [], seed)
        self._kernel, self._gram = kernel, np.zeros((0, 0))
        self._truths, self._rivals = np.zeros((0, size)), np.zeros((0, size))
        self._planes = np.zeros(
            0, [("example", np.uint32), ("loss", float), ("alpha", float), ("idle", int)]
        )

    def set_cap(self, cap: float) -> None:
        self._planes["alpha"] *= min(1, cap / self.cap)
        super().set_cap(cap)

    def _squared_norm(self) -> float:
        return float(self._planes["alpha"] @ self._gram @ self._planes["alpha"])

    def dual(self) -> float:
        return float(self._planes["alpha"] @ self._planes["loss"]) - self._squared_norm() / 2

    def _weights(self, oracle: Oracle) -> Expansion:
        if len(self._truths) != len(oracle):
            self._truths = np.array([truth.dense() for truth in oracle.truths])
        alphas = self._planes["alpha"]
        shares = np.bincount(self._planes["example"], alphas, len(oracle))
        support = np.vstack([self._truths[shares > 0], self._rivals[alphas > 0]])
        return Expansion(support, np.r_[shares[shares > 0], -alphas[alphas > 0]], self._kernel)

    def _with_planes(
        self, truths: Floats, rivals: Floats, examples: NDArray[Any], others: Floats
    ) -> Floats:
        """The products of new planes with those of ``examples`` and the rivals ``others``."""
        owners, places = np.unique(examples, return_inverse=True)
        products = _products(
            self._kernel, np.vstack([truths, rivals]), np.vstack([self._truths[owners], others])
        )
        products = products[: len(truths)] - products[len(truths) :]
        return np.asarray(products[:, places] - products[:, len(owners) :])

    def _add(
        self, oracle: Oracle, weights: Expansion, examples: Sequence[int]
    ) -> tuple[float, float]:
        """The examples' summed slack, and their share of the gap."""
        answers, old, chosen = oracle.ask(weights, examples), self._planes, np.array(examples)
        rivals, losses = (
            np.array([one.features.dense() for one in answers]),
            np.array([one.loss for one in answers]),
        )
        crossed = self._with_planes(self._truths[chosen], rivals, old["example"], self._rivals)
        violations, gradients = (
            losses - crossed @ old["alpha"],
            old["loss"] - self._gram @ old["alpha"],
        )
        slacks = np.zeros(len(oracle))
        np.maximum.at(slacks, old["example"], gradients)
        new = violations > slacks[chosen] + 1e-12
        if len(old) + new.sum() > MAX_PLANES:
            raise ValueError(
                f"a kernel allows {MAX_PLANES} constraints; use fewer examples or no kernel"
            )
        inner = self._with_planes(self._truths[chosen[new]], rivals[new], chosen[new], rivals[new])
        self._gram = np.block([[self._gram, crossed[new].T], [crossed[new], inner]])
        self._rivals, self._planes = (
            np.vstack([self._rivals, rivals[new]]),
            np.r_[old, np.zeros(new.sum(), old.dtype)],
        )
        self._planes["example"][len(old) :], self._planes["loss"][len(old) :] = (
            chosen[new],
            losses[new],
        )
        slack = float(violations.clip(0).sum())
        return slack, self.cap * slack - float(
            (old["alpha"] * gradients)[np.isin(old["example"], chosen)].sum()
        )

    def _offer(self, oracle: Oracle, examples: Sequence[int]) -> float:
        return self._add(oracle, self._weights(oracle), examples)[1]

    def _solve(self, tolerance: float, last: bool) -> None:
        planes = self._planes
        losses, examples, alphas = (planes[name].copy() for name in ("loss", "example", "alpha"))
        planes["alpha"] = _core.solve_with_gram(
            np.ascontiguousarray(self._gram), losses, examples, alphas, self.cap, tolerance
        )
        if last:
            planes["idle"] = np.where(planes["alpha"] > 0, 0, planes["idle"] + 1)
            kept = planes["idle"] <= self._PATIENCE
            self._planes, self._rivals, self._gram = (
                planes[kept],
                self._rivals[kept],
                self._gram[np.ix_(kept, kept)],
            )

    def measure(self, oracle: Oracle) -> tuple[Expansion, float]:
        weights, squared = self._weights(oracle), self._squared_norm()
        return weights, squared / 2 + self.cap * self._add(oracle, weights, range(len(oracle)))[0]
