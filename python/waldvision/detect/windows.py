"""Image windows as a source of measurements for WaldBoost; the measurements are ferns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waldvision import _core
from waldvision.boost.adaboost import draw_by_weight
from waldvision.boost.source import Samples, Scores, Stage, Weighted
from waldvision.data.images import Pixels
from waldvision.detect.cascade import Cascade, Fern, ObjectClass, build_model
from waldvision.detect.negatives import Miner, Mining, Scene
from waldvision.detect.positives import Jitter, Objects
from waldvision.parallel.remote import Workers

#: Window pixels rendered in one call to the core, which Ctrl-C has to wait for.
_CALL_PIXELS = 20_000_000
#: Rendering gives up once it has made this many times the crops that were asked for.
_RENDER_EFFORT = 3


@dataclass(frozen=True)
class Examples:
    """Objects and backgrounds, for training or held out."""

    objects: Objects
    scenes: Sequence[Scene]


@dataclass(frozen=True, kw_only=True)
class FernSearch:
    """How hard each fern is looked for."""

    #: Among "intensity", "gradient", "chroma" and "variance".
    planes: tuple[str, ...] = ("intensity", "gradient")
    #: Samples drawn by weight from each class.
    samples: int = 4096
    candidates: int = 2048
    refinements: int = 1


class WindowSource:
    """Renders positives, mines negatives and searches for ferns. Samples are patches."""

    bins = _core.LEAVES

    def __init__(
        self,
        training: Examples,
        held_out: Examples,
        spec: ObjectClass,
        *,
        jitter: Jitter,
        mining: Mining,
        search: FernSearch,
        scale_step: float,
        rng: np.random.Generator,
        workers: Workers | None = None,
    ) -> None:
        self.spec, self.jitter, self.search = spec, jitter, search
        self.color = "chroma" in search.planes
        self._window = _core.Window(spec.window, self.color, search.planes)
        self._objects = training.objects, held_out.objects
        self._miners = [Miner(part.scenes, mining, rng, workers) for part in (training, held_out)]
        self._scale_step, self._rng = scale_step, rng

    def model(self, stages: Sequence[Stage[Fern]]) -> _core.Model:
        cascade = Cascade(self.spec, {0.0: stages})
        return build_model([cascade], color=self.color, scale_step=self._scale_step, miss_rate=0)

    def draw(
        self, count: int, stages: Sequence[Stage[Fern]], *, positive: bool, held_out: bool
    ) -> tuple[Samples, Scores]:
        if positive:
            return self.render(count, stages, self.jitter, held_out=held_out)[:2]
        return self._miners[held_out].mine(self.model(stages), count, self._window.patch_len)

    def render(
        self, count: int, stages: Sequence[Stage[Fern]], jitter: Jitter, *, held_out: bool
    ) -> tuple[Pixels, Scores, NDArray[np.float64]]:
        """Up to ``count`` positives that survive: patches, scores and box regression targets."""
        model, objects = self.model(stages), self._objects[held_out]
        patches = np.empty((count, self._window.patch_len), np.uint8)
        scores, targets = np.empty(count, np.int32), np.empty((count, 4))
        most = _CALL_PIXELS // (self.spec.window[0] * self.spec.window[1])
        filled, rendered = 0, 0
        while filled < count and rendered < _RENDER_EFFORT * count:
            step = min(most, max(count - filled, count // 16, 1))
            crops, offsets = objects.render(step, self.spec, jitter, self._rng)
            fresh = self._window.patches(crops)
            survived, sums = model.classify(fresh, 0, None)
            rows = np.flatnonzero(survived)[: count - filled]
            into = slice(filled, filled + len(rows))
            patches[into], scores[into], targets[into] = fresh[rows], sums[rows], offsets[rows]
            filled, rendered = into.stop, rendered + step
        return patches[:filled], scores[:filled], targets[:filled]

    def select(self, positives: Weighted, negatives: Weighted) -> Fern:
        search, rng = self.search, self._rng
        first, second = (
            (side.samples, side.rows[draw_by_weight(side.weights, search.samples, rng)])
            for side in (positives, negatives)
        )
        seed = int(rng.integers(2**63))
        return self._window.best_fern(first, second, search.candidates, search.refinements, seed)

    def tabulate(self, samples: Samples) -> Callable[[Fern], NDArray[np.uint8]]:
        return self._window.table(samples).leaves
