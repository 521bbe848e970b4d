"""Classifiers that stop measuring a sample once Wald's test is sure."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing, check_random_state, column_or_1d
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from waldvision.boost.thresholds import WaldTest
from waldvision.data.arrays import Floats, as_finite, as_whole
from waldvision.estimators.growing import UNIT, Grower, Node
from waldvision.estimators.stumps import BinaryClassifier, Table

#: Takes some of the samples, and returns one feature of each.
Feature = Callable[[Any], ArrayLike]
_Measure = Callable[[int, NDArray[Any]], Floats]


class RateWarning(UserWarning):
    """The held-out samples do not show that the error rates asked for are met."""


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For each sample, its label and the work that it took.

    ``early`` tells whether Wald's test decided. ``rounds`` counts stumps, ``measurements`` distinct
    features, and ``cost`` sums theirs. ``scores`` are the sums at the time of the decision.
    """

    labels: NDArray[Any]
    early: NDArray[np.bool_]
    scores: Floats
    rounds: NDArray[np.intp]
    measurements: NDArray[np.intp]
    cost: Floats


class WaldBoostClassifier(BinaryClassifier):
    """Boosted stumps with early acceptance and rejection (Šochman and Matas, 2005).

    Early decisions miss positives, which are ``classes_[1]``, at a rate of at most about
    ``miss_rate / (1 - false_alarm_rate)``, and the other way round. Errors on the samples that are
    still undecided after ``n_estimators`` rounds come on top.

    Parameters
    ----------
    final_estimator : classifier, optional
        Decides those samples, from all their features.
    costs : (features,) array_like, optional
        Cheap features are preferred. A feature is paid for once a sample.
    features : list of callables, optional
        ``X`` is then a list or array of anything. Each callable gets some of its items and returns
        a number for each. In prediction it gets only those that need it.
    validation_fraction : float
        The share of samples that sets the thresholds, and not the stumps.

    Attributes
    ----------
    held_out_rates_ : (float, float)
        Misses and false alarms on those samples, with the last word included.
    certified_ : bool
        Whether those support the bounds. If not, ``fit`` warns with the reason.
    """

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        miss_rate: float = 0.02,
        false_alarm_rate: float = 0.02,
        final_estimator: Any = None,
        costs: ArrayLike | None = None,
        features: Sequence[Feature] | None = None,
        validation_fraction: float = 0.2,
        random_state: Any = 0,
    ) -> None:
        self.n_estimators, self.miss_rate, self.false_alarm_rate = (
            n_estimators,
            miss_rate,
            false_alarm_rate,
        )
        self.final_estimator, self.costs, self.features = final_estimator, costs, features
        self.validation_fraction, self.random_state = validation_fraction, random_state

    def _depth(self) -> int:
        return 0

    def fit(self, X: Any, y: ArrayLike) -> Self:
        test, rounds = (
            WaldTest(self.miss_rate, self.false_alarm_rate),
            as_whole(self.n_estimators, "n_estimators", 1),
        )
        if not 0 < self.validation_fraction < 1:
            raise ValueError(
                f"validation_fraction must be between 0 and 1, not {self.validation_fraction}"
            )
        if self.features is None:
            values, labels = validate_data(self, X, y, dtype=np.float64)
        else:
            check_consistent_length(X, labels := column_or_1d(y))
            values = np.column_stack(
                [
                    self._call(X, feature, np.arange(len(labels)))
                    for feature in range(len(self.features))
                ]
            )
        positive, order = (
            self._positives(labels),
            check_random_state(self.random_state).permutation(len(labels)),
        )
        self.costs_ = (
            np.ones(values.shape[1])
            if self.costs is None
            else as_finite(self.costs, "costs", str(values.shape[1]))
        )
        if (self.costs_ < 0).any():
            raise ValueError("costs must not be negative")
        held_out = np.zeros(len(labels), bool)
        for own in (order[positive[order]], order[~positive[order]]):
            held_out[own[: int(self.validation_fraction * len(own))]] = True
        grower = Grower(Table(values), positive, held_out, self.costs_)
        self.root_ = grower.grow(
            np.arange(len(labels)),
            np.zeros(len(labels), np.int32),
            test,
            frozenset(),
            rounds,
            self._depth(),
        )
        self.final_estimator_ = (
            None
            if self.final_estimator is None
            else clone(self.final_estimator).fit(values[~held_out], labels[~held_out])
        )
        unseen = values[held_out]
        self._certify(
            self._decide(lambda feature, rows: unseen[rows, feature], len(unseen)), labels[held_out]
        )
        return self

    def _certify(self, verdicts: Verdicts, labels: NDArray[Any]) -> None:
        rates, reasons = [], []
        for name, label, own, other in (
            ("miss", 1, self.miss_rate, self.false_alarm_rate),
            ("false alarm", 0, self.false_alarm_rate, self.miss_rate),
        ):
            members = labels == self.classes_[label]
            count, wrong = int(members.sum()), members & (verdicts.labels != labels)
            rates.append(int(wrong.sum()) / max(count, 1))
            if own and own * count < 3:
                reasons.append(
                    f"{count} held-out samples are too few to show a {name} rate of {own}"
                )
            elif own and (
                wrong.sum() + np.sqrt(wrong.sum() * (1 - verdicts.early[members].mean())) + 1
            ) / (count + 1) > own / (1 - other):
                reasons.append(
                    f"the rounds ran out with {1 - verdicts.early[members].mean():.1%} of a class "
                    f"undecided, and the {name} rate is about {rates[-1]:.3g}"
                )
        self.held_out_rates_, self.certified_ = tuple(rates), not reasons
        if reasons:
            warnings.warn("; ".join(reasons), RateWarning, stacklevel=3)

    def decide(self, X: Any) -> Verdicts:
        """Classify, and tell what each sample took."""
        check_is_fitted(self)
        if self.features is not None:
            return self._decide(lambda feature, rows: self._call(X, feature, rows), len(X))
        values = validate_data(self, X, dtype=np.float64, reset=False)
        return self._decide(lambda feature, rows: values[rows, feature], len(values))

    def predict(self, X: Any) -> NDArray[Any]:
        return self.decide(X).labels

    def _call(self, X: Any, feature: int, rows: NDArray[Any]) -> Floats:
        assert self.features is not None
        return as_finite(
            self.features[feature](_safe_indexing(X, rows)),
            f"the result of feature {feature}",
            str(len(rows)),
        )

    def _decide(self, measure: _Measure, count: int) -> Verdicts:
        scores, rounds, measurements, signs = np.zeros((4, count), np.intp)
        cost, early = np.zeros(count), np.zeros(count, bool)

        def walk(node: Node, rows: NDArray[Any], known: dict[int, Floats]) -> None:
            def values(feature: int) -> Floats:
                if feature not in known:
                    known[feature] = np.empty(count)
                    known[feature][rows] = measure(feature, rows)
                    measurements[rows] += 1
                    cost[rows] += self.costs_[feature]
                return np.asarray(known[feature][rows])

            sums, before = scores[rows], rounds[rows[0]] if len(rows) else 0
            for done, stage in enumerate(node.stages, before + 1):
                if not len(rows):
                    return
                above = values(stage.measurement.feature) > stage.measurement.threshold
                sums += stage.outputs.take(above)
                # Rows are written back only as they leave.
                if (decided := (sums >= stage.accept) | (sums <= stage.reject)).any():
                    leaving, final = rows[decided], sums[decided]
                    scores[leaving], signs[leaving] = final, final >= stage.accept
                    rounds[leaving], early[leaving] = done, True
                    rows, sums, above = rows[~decided], sums[~decided], above[~decided]
            scores[rows], rounds[rows] = sums, before + len(node.stages)
            for side, child in enumerate(node.children):
                walk(child, rows[above == side], dict(known))
            if len(rows) and not node.children:
                signs[rows] = scores[rows] > node.threshold
                if self.final_estimator_ is not None:
                    table = np.column_stack(
                        [values(feature) for feature in range(len(self.costs_))]
                    )
                    signs[rows] = self.final_estimator_.predict(table) == self.classes_[1]

        walk(self.root_, np.arange(count), {})
        return Verdicts(
            self.classes_[signs],
            early,
            np.asarray(UNIT * scores, np.float64),
            rounds,
            measurements,
            cost,
        )


class WaldTreeClassifier(WaldBoostClassifier):
    """Like :class:`WaldBoostClassifier`, but what is measured next depends on what was seen.

    It branches on a stump's outcome up to ``max_depth`` times, where there is data enough for both
    branches, and each branch ends in a chain of its own.
    """

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        max_depth: int = 3,
        miss_rate: float = 0.02,
        false_alarm_rate: float = 0.02,
        final_estimator: Any = None,
        costs: ArrayLike | None = None,
        features: Sequence[Feature] | None = None,
        validation_fraction: float = 0.2,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            n_estimators,
            miss_rate=miss_rate,
            false_alarm_rate=false_alarm_rate,
            final_estimator=final_estimator,
            costs=costs,
            features=features,
            validation_fraction=validation_fraction,
            random_state=random_state,
        )
        self.max_depth = max_depth

    def _depth(self) -> int:
        return as_whole(self.max_depth, "max_depth", 0, 32)
