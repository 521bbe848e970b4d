"""Two ways to learn a class's scorer from the same features."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from waldvision import _core
from waldvision.boxes import Boxes, overlaps
from waldvision.data.arrays import Floats
from waldvision.localize.scenes import Grids, Scene
from waldvision.localize.scorer import Scorer, Shape
from waldvision.search.options import Options
from waldvision.search.qualities import Box
from waldvision.structured.kernels import Expansion, RestrictionKernel
from waldvision.structured.svm import StructuredSVM

#: The intersection kernel counts a word at most this often in a box.
_MOST_COUNTED = 64
#: The constant feature, against crop features of length about 1.
_BIAS = 0.5
_TOLERANCE = 0.05
#: How fast the loss of a box in an example of "no object" falls with its overlap.
_EXCUSE = 2
#: Scenes whose tables or feature maps are held at once.
_AT_ONCE = 256


class Example(NamedTuple):
    """A scene with its objects, and the boxes that are no background either, all in cells."""

    scene: Scene
    objects: Sequence[Box]
    spared: Boxes


class Encoding:
    """Turns boxes into vectors, and weights for those into a scorer.

    A vector has the pooled features, then the whole image's, then a constant. Features are scaled
    so that frequent words do not dominate, and so that an object's vector has length about 1.
    """

    def __init__(
        self, examples: Sequence[Example], levels: Grids, intersection: bool, context: float
    ) -> None:
        self._levels, self._context = levels, context
        depth = examples[0].scene.depth
        self._crop = depth * sum(columns * rows for columns, rows in levels)
        self.size = self._crop + depth * bool(context) + 1
        boxes = [(one.scene, box) for one in examples for box in one.objects]
        pooled = np.array(
            [scene.pool(box, levels) for scene, box in boxes[:: len(boxes) // 500 + 1]]
        )
        self.kernel = None
        if intersection:
            self.kernel = RestrictionKernel(
                depth, scale=1 / np.median(pooled.clip(0, _MOST_COUNTED).sum((1, 2)))
            )
            return
        spread = np.sqrt(np.square(pooled).mean((0, 1)))
        self._scales = 1 / (
            spread + np.median(spread[spread > 0]) if spread.any() else np.ones(depth)
        )
        self._scales /= max(
            float(np.median(np.linalg.norm(pooled * self._scales, axis=(1, 2)))), 1e-30
        )

    def vector(self, scene: Scene, box: Box) -> Floats:
        pooled = scene.pool(box, self._levels)
        crop = pooled.clip(0, _MOST_COUNTED) if self.kernel else pooled * self._scales
        return np.concatenate(
            [crop.ravel(), self._context * scene.context if self._context else [], [_BIAS]]
        )

    def scorer(self, weights: Floats | Expansion) -> Scorer:
        if isinstance(weights, Expansion):
            rest, crop = (
                weights.coefficients @ weights.support[:, self._crop :],
                self._curves(weights),
            )
        else:
            rest, crop = (
                weights[self._crop :],
                weights[: self._crop].reshape(-1, len(self._scales)) * self._scales,
            )
        return Scorer(
            None if self.kernel else self._levels,
            crop,
            self._context * rest[:-1],
            _BIAS * float(rest[-1]),
        )

    def _curves(self, weights: Expansion) -> Floats:
        """One more of a word adds the coefficients of the support vectors that have more of it."""
        assert self.kernel
        places = weights.support[:, : self._crop].astype(np.intp) + (_MOST_COUNTED + 1) * np.arange(
            self._crop
        )
        sums = np.bincount(
            places.ravel(),
            weights.coefficients.repeat(self._crop),
            (_MOST_COUNTED + 1) * self._crop,
        )
        steps = sums.reshape(self._crop, -1)[:, :0:-1].cumsum(1)[:, ::-1]
        return np.asarray(self.kernel.scale * steps.cumsum(1), np.float64)


class Label(NamedTuple):
    """A box, or None for "no object". A truth also lists all the boxes that are as good."""

    box: Box | None
    truths: Boxes | None = None


@dataclass(eq=False)
class BoxProblem:
    """The loss is one less the overlap with the nearest true box, or 1 if only one is absent.

    That ranks the boxes of one image. So that scores also compare between images, each image is
    an example of "no object" too, in which boxes are excused as they come to overlap an object.
    """

    encoding: Encoding
    limits: Options

    @property
    def kernel(self) -> RestrictionKernel | None:
        return self.encoding.kernel

    def joint_feature(self, scene: Scene, label: Label) -> Floats:
        return (
            np.zeros(self.encoding.size)
            if label.box is None
            else self.encoding.vector(scene, label.box)
        )

    def loss(self, truth: Label, label: Label) -> float:
        if label.box is None or truth.truths is None:
            return float((truth.box is None) != (label.box is None))
        overlap = float(overlaps(np.array([label.box], float), truth.truths).max(initial=0))
        return 1 - overlap * (1 if truth.box else _EXCUSE)

    def argmax(self, weights: Floats | Expansion, scene: Scene, truth: Label | None) -> Label:
        return self.argmax_batch(weights, [scene], [truth])[0]

    def argmax_batch(
        self, weights: Floats | Expansion, scenes: Sequence[Scene], truths: Sequence[Label | None]
    ) -> list[Label]:
        scorer, best = self.encoding.scorer(weights), {}
        slopes = [_EXCUSE if truth and not truth.box else 1 for truth in truths]
        for slope in set(slopes):
            # The objects of one image share their answer.
            jobs = list(
                {
                    scene: truth
                    for scene, truth, own in zip(scenes, truths, slopes, strict=True)
                    if own == slope
                }.items()
            )
            # The search subtracts the overlap once, so the score is scaled instead.
            scaled = scorer.scaled(1 / slope)
            for start in range(0, len(jobs), _AT_ONCE):
                part = jobs[start : start + _AT_ONCE]
                results = scaled.search(
                    [scene for scene, _ in part],
                    self.limits,
                    1,
                    [truth and truth.truths for _, truth in part],
                    1 - 1 / slope,
                )
                for (scene, truth), found in zip(part, results, strict=True):
                    absent = 1 if truth and truth.box else 1 - 1 / slope
                    best[scene, slope] = Label(
                        found[0].box
                        if found and found[0].score + scaled.offset(scene) > absent
                        else None
                    )
        return [best[job] for job in zip(scenes, slopes, strict=True)]


class Structured:
    """Trains on the task itself: the true box must beat every other by its loss."""

    def __init__(
        self, encoding: Encoding, shape: Shape, seed: int, executor: Executor | None
    ) -> None:
        self._encoding, self._executor = encoding, executor
        self._svm = StructuredSVM(
            BoxProblem(encoding, shape.limits() or {}),
            tol=_TOLERANCE,
            max_passes=60,
            warm_start=True,
            progress=False,
            random_state=seed,
        )

    def fit(self, examples: Sequence[Example], cap: float) -> Scorer:
        """A later call may have more examples at the end."""
        pairs = [
            (one.scene, Label(box, one.spared)) for one in examples for box in [*one.objects, None]
        ]
        scenes, truths = zip(*pairs, strict=True)
        self._svm.set_params(C=cap).fit(scenes, truths, executor=self._executor)
        return self._encoding.scorer(self._svm.coef_)


class Binary:
    """A binary SVM on crops, with hard negatives from the same search."""

    _OVERLAP, _MINED, _ROUNDS = 0.3, 3, 10

    def __init__(self, encoding: Encoding, shape: Shape, seed: int) -> None:
        self._encoding, self._limits = encoding, shape.limits() or {}
        self._crops = _core.WorkingSet(encoding.size, 1, [], seed)
        self._blocks: dict[tuple[Scene, Box], int] = {}

    def _add(self, scene: Scene, box: Box, sign: int) -> float:
        block = self._blocks.setdefault((scene, box), len(self._blocks))
        return self._crops.add(block, 1, None, sign * self._encoding.vector(scene, box))[1]

    def fit(self, examples: Sequence[Example], cap: float) -> Scorer:
        self._crops.set_cap(cap)
        for _ in range(self._ROUNDS):
            gap = sum(self._add(one.scene, box, 1) for one in examples for box in one.objects)
            # Each part is mined with the negatives of those before it.
            for part in filter(None, (examples[first::8] for first in range(8))):
                self._crops.solve(0.1 * _TOLERANCE * self._crops.dual(), 30)
                scorer = self._encoding.scorer(self._crops.weights())
                # The loss steers the search away from the objects.
                results = scorer.search(
                    [one.scene for one in part],
                    self._limits,
                    self._MINED,
                    [one.spared for one in part],
                    0.0,
                )
                for one, found in zip(part, results, strict=True):
                    for box in filter(None, (result.box for result in found)):
                        if (
                            overlaps(np.array([box], float), one.spared).max(initial=0)
                            < self._OVERLAP
                        ):
                            gap += self._add(one.scene, box, -1)
            self._crops.solve(0.1 * _TOLERANCE * self._crops.dual(), 300)
            self._crops.prune(2)
            if gap <= _TOLERANCE * self._crops.dual():
                break
        return self._encoding.scorer(self._crops.weights())
