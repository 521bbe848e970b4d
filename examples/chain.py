"""A chain model as a structured problem: it labels sequences of any length by Viterbi's method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from waldvision.structured import StructuredSVM


@dataclass
class Chain:
    """``x`` has a row of features for each step, and ``y`` a state from 0."""

    states: int

    def joint_feature(self, x: Any, y: Any) -> Any:
        chosen = np.eye(self.states)[y]
        return np.r_[(chosen[:-1].T @ chosen[1:]).ravel(), (chosen.T @ x).ravel()]

    def loss(self, truth: Any, y: Any) -> float:
        return float(np.sum(truth != y))

    def argmax(self, w: Any, x: Any, truth: Any) -> Any:
        moves, looks = (part.reshape(self.states, -1) for part in np.split(w, [self.states**2]))
        scores = x @ looks.T + (0 if truth is None else 1 - np.eye(self.states)[truth])
        for step in range(1, len(x)):
            scores[step] += (scores[step - 1, :, None] + moves).max(0)
        path = [scores[-1].argmax()]
        for before in scores[-2::-1]:
            path.append((before + moves[:, path[-1]]).argmax())
        return np.array(path[::-1])


def sequences(count: int, seed: int, longest: int = 30) -> tuple[list[Any], list[Any]]:
    """Three states that last a while, seen through heavy noise."""
    rng = np.random.default_rng(seed)
    ys = [
        (rng.integers(3) + (rng.random(length) < 0.12).cumsum()) % 3
        for length in rng.integers(1, longest, count)
    ]
    return [np.eye(3)[y] + rng.normal(0, 0.8, (len(y), 3)) for y in ys], ys


if __name__ == "__main__":
    svm = StructuredSVM(Chain(3), C=0.1).fit(*sequences(100, 0))
    X, y = sequences(100, 1)
    for name, guesses in (("chain", svm.predict(X)), ("each step alone", [x.argmax(1) for x in X])):
        print(f"{name}: {np.mean(np.concatenate(guesses) != np.concatenate(y)):.1%} wrong")
