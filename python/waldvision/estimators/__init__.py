"""Binary classifiers for tables, in the manner of scikit-learn."""

from waldvision.extras import needs_extra

with needs_extra("estimators", "waldvision.estimators"):
    import sklearn  # noqa: F401

from waldvision.estimators.adaboost import AdaBoostClassifier
from waldvision.estimators.sequential import (
    RateWarning,
    Verdicts,
    WaldBoostClassifier,
    WaldTreeClassifier,
)

__all__ = [
    "AdaBoostClassifier",
    "RateWarning",
    "Verdicts",
    "WaldBoostClassifier",
    "WaldTreeClassifier",
]
