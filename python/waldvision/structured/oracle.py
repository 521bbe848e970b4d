"""The user's problem, and checks of all that it returns."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from waldvision.parallel.remote import Workers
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


class Examples:
    """A problem with its inputs and their truths, which are None for a prediction."""

    def __init__(self, problem: Problem, xs: Sequence[Any], truths: Sequence[Any]) -> None:
        self._problem, self._xs, self._truths = problem, xs, truths

    def best_outputs(self, chosen: Sequence[int], weights: Any) -> list[Any]:
        xs, truths = [self._xs[i] for i in chosen], [self._truths[i] for i in chosen]
        if batch := getattr(self._problem, "argmax_batch", None):
            if len(outputs := list(batch(weights, xs, truths))) != len(xs):
                raise ValueError(
                    f"argmax_batch returned {len(outputs)} outputs for {len(xs)} inputs"
                )
            return outputs
        outputs = []
        try:
            for x, truth in zip(xs, truths, strict=True):
                outputs.append(self._problem.argmax(weights, x, truth))
        except Exception as error:
            error.add_note(f"in argmax, for example {chosen[len(outputs)]}")
            raise
        return outputs

    def most_violated(self, chosen: Sequence[int], weights: Any) -> list[Answer]:
        outputs = self.best_outputs(chosen, weights)
        return [self.answer(*pair) for pair in zip(chosen, outputs, strict=True)]

    def answer(self, index: int, y: Any) -> Answer:
        try:
            features = Vector.of(self._problem.joint_feature(self._xs[index], y))
            if not math.isfinite(loss := float(self._problem.loss(self._truths[index], y))):
                raise ValueError(f"loss must be finite, not {loss}")
        except Exception as error:
            error.add_note(f"in joint_feature or loss, for example {index}")
            raise
        return Answer(index, loss, features)


class Oracle:
    """Finds each example's most violated constraint."""

    def __init__(
        self, problem: Problem, xs: Sequence[Any], ys: Sequence[Any], workers: Workers
    ) -> None:
        self._examples = Examples(problem, xs, ys)
        own = [self._examples.answer(index, y) for index, y in enumerate(ys)]
        self.size, self.calls = own[0].features.size, 0
        if wrong := next(
            (answer for answer in self._checked(own) if abs(answer.loss) > 1e-9), None
        ):
            raise ValueError(
                f"the loss of example {wrong.example}'s own truth must be 0, not {wrong.loss}"
            )
        self.truths = [answer.features for answer in own]
        self._remote = workers.install(self._examples.most_violated)

    def __len__(self) -> int:
        return len(self.truths)

    def ask(self, weights: Any, examples: Iterable[int]) -> list[Answer]:
        chosen = list(examples)
        self.calls += len(chosen)
        if self._remote and len(chosen) > 1:
            return self._checked(list(self._remote.map(chosen, weights)))
        return self._checked(self._examples.most_violated(chosen, weights))

    def difference(self, answer: Answer) -> Vector:
        return self.truths[answer.example].plus(answer.features, -1)

    def _checked(self, answers: list[Answer]) -> list[Answer]:
        for example, _, features in answers:
            if features.size != self.size or not self.size:
                raise ValueError(
                    "joint_feature must always return as many values, at least one, but gave "
                    f"{self.size} and, for example {example}, {features.size}"
                )
        return answers
