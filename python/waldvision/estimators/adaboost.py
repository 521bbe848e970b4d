"""Discrete and real AdaBoost with stumps."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted, validate_data

from waldvision.boost.adaboost import boosting_weights, real_outputs
from waldvision.data.arrays import Floats, as_finite, as_whole
from waldvision.estimators.stumps import BinaryClassifier, Table, real_z


class AdaBoostClassifier(BinaryClassifier):
    """AdaBoost (Freund and Schapire, 1997; Schapire and Singer, 1999), with its quantities on show.

    A ``"discrete"`` stump votes for one class on each side. A ``"real"`` one gives each side half
    the log ratio of the classes' weights.

    Attributes
    ----------
    stumps_ : list of (feature, cut, threshold)
    outputs_ : (rounds, 2) array
        What each stump adds at or below its threshold, and above.
    errors_, votes_, normalizers_ : (rounds,) arrays
        Each round's weighted error, largest output and Z.
    error_bounds_ : (rounds,) array
        The products of Z, which bound the training error.
    """

    def __init__(
        self, n_estimators: int = 100, *, algorithm: Literal["real", "discrete"] = "real"
    ) -> None:
        self.n_estimators, self.algorithm = n_estimators, algorithm

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        if self.algorithm not in ("real", "discrete"):
            raise ValueError(f"algorithm must be 'real' or 'discrete', not {self.algorithm!r}")
        values, labels = validate_data(self, X, y, dtype=np.float64)
        counts = (
            np.ones(len(labels))
            if sample_weight is None
            else as_finite(sample_weight, "sample_weight", str(len(labels)))
        )
        if (counts < 0).any() or not counts.any():
            raise ValueError(
                "sample_weight must not be negative, and the weights must not all be zero"
            )
        used = counts > 0
        positive, table = self._positives(labels[used]), Table(values[used])
        signs, margins, rows = (
            2.0 * positive - 1,
            -np.log(counts[used]),
            [np.flatnonzero(positive), np.flatnonzero(~positive)],
        )
        smoothing, rounds, self.stumps_ = 0.5 * min(1, counts.max()) / counts.sum(), [], []
        for _ in range(as_whole(self.n_estimators, "n_estimators", 1)):
            weights = boosting_weights(margins)
            good, bad = (table.sides(own, weights[own]) for own in rows)
            if self.algorithm == "real":
                stump = table.best(-real_z(good, bad))
                outputs = real_outputs(good[:, *stump[:2]], bad[:, *stump[:2]], smoothing=smoothing)
            else:
                stump = table.best(abs((errors := good[0] + bad[1]) - 0.5))
                error = np.clip(errors[stump[:2]], 1e-10, 1 - 1e-10)
                outputs = np.log((1 - error) / error) / 2 * np.array([-1, 1])
            steps = signs * outputs[table.bins(stump)]
            margins += steps
            self.stumps_.append(stump)
            rounds.append([*outputs, weights[steps <= 0].sum(), weights @ np.exp(-steps)])
            if rounds[-1][2] == 0 or rounds[-1][3] > 1 - 1e-12:
                break
        record = np.array(rounds)
        self.outputs_, self.errors_, self.normalizers_ = record[:, :2], record[:, 2], record[:, 3]
        self.votes_, self.error_bounds_ = abs(self.outputs_).max(1), self.normalizers_.cumprod()
        return self

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Floats]:
        """The score after each round."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, order="F", reset=False)
        scores = np.zeros(len(values))
        for stump, (below, above) in zip(self.stumps_, self.outputs_, strict=True):
            yield (
                scores := scores
                + np.where(values[:, stump.feature] > stump.threshold, above, below)
            )

    def decision_function(self, X: ArrayLike) -> Floats:
        for scores in self.staged_decision_function(X):
            last = scores
        return last

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    def margins(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Each sample's score for its true class, over the sum of the votes: from -1 to 1."""
        scores = self.decision_function(X) / max(self.votes_.sum(), 1e-300)
        return np.where(np.ravel(y) == self.classes_[1], scores, -scores)
