"""The user's problem, and checks of all that it returns."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from waldvision.structured.vectors import Vector


class Problem(Protocol):
    """What a structured SVM needs. Inputs ``x`` and outputs ``y`` can be any objects.

    Three members are optional. ``argmax_batch(w, xs, truths)`` returns a list of outputs and is
    used in place of ``argmax``, for instance to run in parallel. ``nonnegative`` lists the indices
    of weights that may not be negative. ``kernel(A, B)`` gives the products of the rows of two
    arrays of joint features; ``w`` is then an :class:`Expansion`.
    """

    def joint_feature(self, x: Any, y: Any, /) -> Any:
        """A vector, dense or SciPy sparse, of one length for all inputs and outputs."""

    def loss(self, truth: Any, y: Any, /) -> float:
        """The margin by which the truth should outscore ``y``; zero for the truth itself."""

    def argmax(self, w: Any, x: Any, truth: Any, /) -> Any:
        """The ``y`` that maximises ``w @ joint_feature(x, y) + loss(truth, y)``.

        To predict, ``truth`` is None and the loss is left out. The duality gap is only as exact
        as this is.
        """


class Answer(NamedTuple):
    example: int
    loss: float
    features: Vector


def best_outputs(
    problem: Problem, weights: Any, xs: Sequence[Any], truths: Sequence[Any], numbers: Sequence[int]
) -> list[Any]:
    if batch := getattr(problem, "argmax_batch", None):
        if len(outputs := list(batch(weights, xs, truths))) != len(xs):
            raise ValueError(f"argmax_batch returned {len(outputs)} outputs for {len(xs)} inputs")
        return outputs
    outputs = []
    try:
        for x, truth in zip(xs, truths, strict=True):
            outputs.append(problem.argmax(weights, x, truth))
    except Exception as error:
        error.add_note(f"in argmax, for example {numbers[len(outputs)]}")
        raise
    return outputs


class Oracle:
    """Finds each example's most violated constraint."""

    def __init__(self, problem: Problem, xs: Sequence[Any], ys: Sequence[Any]) -> None:
        self._problem, self._xs, self._ys = problem, xs, ys
        self.size, self.calls = -1, 0
        own = [self._answer(index, y) for index, y in enumerate(ys)]
        if wrong := next((answer for answer in own if abs(answer.loss) > 1e-9), None):
            raise ValueError(
                f"the loss of example {wrong.example}'s own truth must be 0, not {wrong.loss}"
            )
        self.truths = [answer.features for answer in own]

    def __len__(self) -> int:
        return len(self._xs)

    def ask(self, weights: Any, examples: Iterable[int]) -> list[Answer]:
        chosen = list(examples)
        xs, truths = [self._xs[i] for i in chosen], [self._ys[i] for i in chosen]
        self.calls += len(chosen)
        return list(
            map(self._answer, chosen, best_outputs(self._problem, weights, xs, truths, chosen))
        )

    def difference(self, answer: Answer) -> Vector:
        return self.truths[answer.example].plus(answer.features, -1)

    def _answer(self, index: int, y: Any) -> Answer:
        try:
            features = Vector.of(self._problem.joint_feature(self._xs[index], y))
            if self.size < 0:
                self.size = features.size
            if features.size != self.size or not self.size:
                raise ValueError(
                    "joint_feature must always return as many values, at least one, but gave "
                    f"{self.size} and {features.size}"
                )
            if not math.isfinite(loss := float(self._problem.loss(self._ys[index], y))):
                raise ValueError(f"loss must be finite, not {loss}")
        except Exception as error:
            error.add_note(f"in joint_feature or loss, for example {index}")
            raise
        return Answer(index, loss, features)
