"""Decision stumps, found from histograms of binned features."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from waldvision import _core
from waldvision.data.arrays import Floats
from waldvision.parallel.threads import ordered_map

_CUTS = 255
_SAMPLED_ROWS = 20_000


class Stump(NamedTuple):
    """Bin 1 holds the values of a feature above ``threshold``, which is its cut number ``cut``."""

    feature: int
    cut: int
    threshold: float


class Table:
    """Each feature is cut between its values, or at 255 quantiles if they are more."""

    def __init__(self, X: Floats) -> None:
        def binned(column: Floats) -> tuple[Floats, NDArray[np.uint8]]:
            values = np.unique(column)
            above = np.arange(1, len(values))
            if len(above) > _CUTS:
                some = np.sort(column[:: len(column) // _SAMPLED_ROWS + 1])
                marks = np.searchsorted(
                    values, some[np.arange(1, _CUTS - 1) * len(some) // (_CUTS - 1)]
                )
                # Both sides of a frequent value are worth a cut.
                above = np.unique(
                    np.r_[marks, marks[1:][np.diff(marks) == 0] + 1].clip(1, len(values) - 1)
                )
            cuts = np.minimum(
                values[above - 1] / 2 + values[above] / 2, np.nextafter(values[above], -np.inf)
            )
            return np.pad(cuts, (0, _CUTS - len(cuts)), constant_values=np.inf), np.searchsorted(
                cuts, column
            ).astype(np.uint8)

        self._cuts, self._bins = map(
            np.array, zip(*ordered_map(binned, np.ascontiguousarray(X.T)), strict=True)
        )

    def sides(self, rows: NDArray[Any], weights: Floats) -> Floats:
        """The rows' weight below and above each cut, as (2, features, cuts)."""
        sums = _core.column_histograms(
            self._bins, rows.astype(np.uint32, copy=False), weights
        ).cumsum(1)
        return np.array([sums[:, :-1], sums[:, -1:] - sums[:, :-1]])

    def best(self, merits: Floats) -> Stump:
        """Ties go to the first feature and its lowest cut."""
        merits = np.where(np.isfinite(self._cuts), merits, -np.inf)
        feature, cut = divmod(int((merits >= merits.max() - 1e-12).argmax()), _CUTS)
        return Stump(feature, cut, float(self._cuts[feature, cut]))

    def bins(self, stump: Stump, rows: NDArray[Any] | slice = slice(None)) -> NDArray[np.uint8]:
        return np.asarray(self._bins[stump.feature, rows] > stump.cut).view(np.uint8)


def real_z(positive: Floats, negative: Floats) -> Floats:
    """What real AdaBoost multiplies the summed weight by, for the ``sides`` of both classes."""
    return np.asarray(2 * np.sqrt(positive * negative).sum(0))


class BinaryClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """``classes_[1]`` is the positive class."""

    def _positives(self, y: NDArray[Any]) -> NDArray[np.bool_]:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError(
                "Only binary classification is supported. Wrap this in OneVsRestClassifier."
            )
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class")
        return np.asarray(codes == 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
