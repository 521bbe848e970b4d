"""A multiclass SVM as a structured problem: each class has its own block of weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from waldvision.structured import StructuredSVM


@dataclass
class Multiclass:
    classes: list[Any]

    def joint_feature(self, x: Any, y: Any) -> Any:
        features = np.zeros((len(self.classes), len(x)))
        features[self.classes.index(y)] = x
        return features.ravel()

    def loss(self, truth: Any, y: Any) -> float:
        return float(truth != y)

    def argmax(self, w: Any, x: Any, truth: Any) -> Any:
        scores = w.reshape(len(self.classes), -1) @ x
        if truth is not None:
            scores[self.classes.index(truth)] -= 1
        return self.classes[scores.argmax()]


if __name__ == "__main__":
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    svm = StructuredSVM(Multiclass(list(range(10))), C=0.1).fit(X[::2] / 16, y[::2])
    print(
        f"error {-svm.score(X[1::2] / 16, y[1::2]):.3f} after {svm.passes_:.0f} passes, gap "
        f"{svm.gap_:.2g}"
    )
