"""The estimator, and the loop that all solvers share."""

import inspect
import math
import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from waldvision.data.arrays import as_whole
from waldvision.parallel.progress import progress_bar
from waldvision.parallel.remote import Workers
from waldvision.structured.kernels import KernelNSlack
from waldvision.structured.oracle import Examples, Oracle, Problem
from waldvision.structured.solvers import FrankWolfe, NSlack, OneSlack, Solver

_SOLVERS: dict[str, type[Solver]] = {
    "n-slack": NSlack,
    "1-slack": OneSlack,
    "frank-wolfe": FrankWolfe,
}


class ConvergenceWarning(UserWarning):
    """Training stopped before the duality gap was as small as asked for."""


class StructuredSVM:
    """Learns ``w`` such that ``argmax_y w @ joint_feature(x, y)`` has a low loss.

    It minimises ``|w|**2 / 2 + C * sum(slacks)``, where an example's slack is the most by which
    any output's score plus loss exceeds the truth's score. Slacks are summed, so dlib's C is
    ``len(X)`` times this one.

    Parameters
    ----------
    problem : Problem
    solver : "n-slack", "1-slack" or "frank-wolfe"
        The first needs fewest calls of ``argmax``. The last needs no quadratic program.
    tol : float
        Stop when the duality gap is at most this share of the objective.
    max_passes : int
        Stop after about as many calls of ``argmax`` for each example, with a warning.
    warm_start : bool
        Keep the constraints for the next ``fit``, which may have another C or ``tol``, or further
        examples at the end. With other data, or after pickling, it starts afresh.
    progress : bool or None
        Show a progress bar; ``None`` does so on a terminal.

    Attributes
    ----------
    coef_ : array, or Expansion if the problem has a kernel
    objective_, gap_ : float
        The objective of ``coef_`` is ``objective_``, at most ``gap_`` above the optimum.
    converged_ : bool
    passes_ : float
    """

    def __init__(
        self,
        problem: Problem,
        *,
        C: float = 1.0,
        solver: Literal["n-slack", "1-slack", "frank-wolfe"] = "n-slack",
        tol: float = 1e-3,
        max_passes: int = 1000,
        warm_start: bool = False,
        progress: bool | None = None,
        random_state: int = 0,
    ) -> None:
        self.problem, self.C, self.solver, self.tol, self.max_passes = (
            problem,
            C,
            solver,
            tol,
            max_passes,
        )
        self.warm_start, self.progress, self.random_state = warm_start, progress, random_state

    def fit(self, X: Iterable[Any], y: Iterable[Any], *, executor: Executor | None = None) -> Self:
        """Train on inputs and their true outputs.

        An ``executor`` runs the passes of ``argmax`` on its workers, with the same result.
        """
        xs, ys, most = _listed(X), _listed(y), as_whole(self.max_passes, "max_passes", 1)
        if len(xs) != len(ys) or not xs:
            raise ValueError(
                f"X and y must be equally long and not empty, not {len(xs)} and {len(ys)}"
            )
        if any(truth is None for truth in ys):
            raise ValueError(
                "a true output is None, which tells argmax to predict; use another value"
            )
        if not (0 < self.C < math.inf and self.tol >= 0):
            raise ValueError(
                f"C must be positive and tol not negative, not {self.C} and {self.tol}"
            )
        with Workers(executor) as workers:
            oracle = Oracle(self.problem, xs, ys, workers)
            best, objective, gap = self._minimise(self._start(oracle), oracle, most)
        self.coef_: Any = best.copy() if isinstance(best, np.ndarray) else best
        self.objective_, self.gap_ = objective, max(gap, 0.0)
        self.passes_ = oracle.calls / len(oracle)
        inexact = gap < -1e-6 * abs(objective) - 1e-9
        self.converged_ = not inexact and self._is_close(objective, gap)
        if inexact:
            message = (
                "the objective is below its own lower bound, so argmax is not exact and the gap "
                "is unknown; check that it adds the loss when given a truth"
            )
        else:
            message = (
                f"after {most} passes the duality gap is {gap:.3g} of an objective of "
                f"{objective:.3g}; raise max_passes or tol, or lower C"
            )
        if not self.converged_:
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _is_close(self, objective: float, gap: float) -> bool:
        return gap <= self.tol * objective + 1e-12

    def _minimise(self, solver: Solver, oracle: Oracle, most: int) -> tuple[Any, float, float]:
        """The best weights found, their objective and the duality gap."""
        best, objective = None, math.inf
        with progress_bar(self.progress, desc="structured SVM", unit="pass") as bar:
            while True:
                guess = solver.advance(oracle, self.tol * solver.dual())
                last = oracle.calls / len(oracle) >= most - 1
                if last or guess <= self.tol * solver.dual():
                    weights, measured = solver.measure(oracle)
                    if measured < objective:
                        best, objective = weights, measured
                gap = objective - solver.dual()
                shown = min(gap, guess or gap) / max(solver.dual(), 1e-300)
                bar.set_postfix(gap=f"{shown:.2g}", refresh=False)
                bar.update(oracle.calls // len(oracle) - bar.n)
                if last or (best is not None and self._is_close(objective, gap)):
                    return best, objective, gap

    def _start(self, oracle: Oracle) -> Solver:
        if self.solver not in _SOLVERS:
            raise ValueError(f"solver must be one of {', '.join(_SOLVERS)}, not {self.solver!r}")
        kernel, seed = (
            getattr(self.problem, "kernel", None),
            as_whole(self.random_state, "random_state", 0, 2**63),
        )
        nonnegative = sorted(
            {
                as_whole(i, "each of nonnegative", 0, oracle.size - 1)
                for i in getattr(self.problem, "nonnegative", ())
            }
        )
        if kernel and (self.solver != "n-slack" or nonnegative):
            raise ValueError(
                "a problem with a kernel needs solver='n-slack', and no nonnegative weights"
            )
        # Old constraints hold only for the same problem on the same examples.
        key = [self.problem, self.solver, *(truth.fingerprint() for truth in oracle.truths)]
        solver: Solver
        solver, before = self.__dict__.pop("_kept", (None, []))
        if self.warm_start and before and before == (key[: len(before)] if solver.GROWS else key):
            solver.set_cap(self.C)
        elif kernel:
            solver = KernelNSlack(kernel, oracle.size, self.C, seed)
        else:
            solver = _SOLVERS[self.solver](oracle.size, self.C, nonnegative, seed)
        if self.warm_start:
            self._kept = solver, key
        return solver

    def predict(self, X: Iterable[Any], *, executor: Executor | None = None) -> list[Any]:
        """The best output for each input."""
        if not hasattr(self, "coef_"):
            raise ValueError("this StructuredSVM is not fitted yet; call fit first")
        xs = _listed(X)
        best = Examples(self.problem, xs, [None] * len(xs)).best_outputs
        with Workers(executor) as workers:
            remote = workers.install(partial(best, weights=self.coef_))
            return list(remote.map(range(len(xs)))) if remote else best(range(len(xs)), self.coef_)

    def score(self, X: Iterable[Any], y: Iterable[Any]) -> float:
        """Minus the mean loss, so that higher is better."""
        return -float(
            np.mean(
                [self.problem.loss(*pair) for pair in zip(_listed(y), self.predict(X), strict=True)]
            )
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(
                f"unknown parameter {min(unknown)!r}; choose from {list(self.get_params())}"
            )
        self.__dict__.update(params)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_kept"}

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))


def _listed(items: Any) -> list[Any]:
    """A data frame would otherwise give its column names."""
    return list(items.to_numpy() if hasattr(items, "to_numpy") else items)
