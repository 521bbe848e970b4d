"""Binary classifiers for tables, in the manner of scikit-learn."""

try:
    import sklearn  # noqa: F401
except ImportError:
    raise ImportError(
        'waldvision.estimators needs scikit-learn: pip install ".[estimators]"'
    ) from None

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
