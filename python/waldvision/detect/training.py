"""Trains the cascade of one class: its ferns, their thresholds and its box regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waldvision import _core
from waldvision.boost.source import Stage
from waldvision.boost.thresholds import WaldTest
from waldvision.boost.waldboost import Boosting, Calibration, WaldBoost
from waldvision.detect.cascade import Cascade, Fern, ObjectClass
from waldvision.detect.negatives import Mining
from waldvision.detect.positives import Jitter
from waldvision.detect.regression import box_ferns
from waldvision.detect.windows import Examples, FernSearch, WindowSource
from waldvision.parallel.remote import Workers

#: Box regression learns from windows this much further off than the classifier's positives,
#: since such windows survive too.
_LOOSER = 2.5
#: Easy problems run out of negatives at once, and still gain from a wider margin.
_LEAST_STAGES = 200


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Every setting of the training of one class."""

    spec: ObjectClass
    mining: Mining
    stages: int
    #: Stop early at this many times the stage at which the negatives ran out.
    overrun: float = np.inf
    jitter: Jitter = field(default_factory=Jitter)
    search: FernSearch = field(default_factory=FernSearch)
    boosting: Boosting = field(default_factory=Boosting)
    #: The miss rate that prunes the training pools, and all that get a set of thresholds.
    miss_rate: float = 0.1
    miss_rates: tuple[float, ...] = ()
    #: See :mod:`waldvision.boost.thresholds`.
    power: float = 0.25
    scale_step: float = 1.2
    box_ferns: int = 96
    box_samples: int = 60_000

    def __post_init__(self) -> None:
        if not 1 <= self.stages <= _core.MAX_FERNS:
            raise ValueError(f"stages must be from 1 to {_core.MAX_FERNS}, not {self.stages}")

    def steps(self, stages: int) -> int:
        return self.box_ferns + stages * len({self.miss_rate, *self.miss_rates})


class CascadeTraining:
    """Iterating trains in short steps. ``cascade()`` is usable once there are ``stages``.

    It goes on from the ferns of an ``earlier`` cascade, and adds none if that had ``ended``.
    """

    def __init__(
        self,
        training: Examples,
        held_out: Examples,
        recipe: Recipe,
        *,
        seed: int = 0,
        earlier: Cascade | None = None,
        ended: bool = False,
        workers: Workers | None = None,
    ) -> None:
        self.recipe = recipe
        self._earlier = earlier.stages[recipe.miss_rate] if earlier else []
        self._length = len(self._earlier) if ended else recipe.stages
        self._threshold = recipe.spec.threshold
        #: Why boosting has ended, once it has.
        self.stopped: str | None = None
        self.source = WindowSource(
            training,
            held_out,
            recipe.spec,
            jitter=recipe.jitter,
            mining=recipe.mining,
            search=recipe.search,
            scale_step=recipe.scale_step,
            rng=np.random.default_rng([seed, len(self._earlier)] if earlier else seed),
            workers=workers,
        )
        self._stages: dict[float, Sequence[Stage[Fern]]] = {}
        self._box_ferns: list[tuple[Fern, NDArray[np.int8]]] = []
        if earlier:
            self._box_ferns += zip(earlier.box_ferns, earlier.box_outputs, strict=True)
        self._undecided: Sequence[tuple[float, float]] = []

    @property
    def stages(self) -> Sequence[Stage[Fern]]:
        return self._stages.get(self.recipe.miss_rate, [])

    @property
    def steps(self) -> int:
        """How many steps there will be, as far as is known."""
        return self.recipe.steps(self._length)

    def __iter__(self) -> Iterator[Any]:
        # Regression comes first, so that a run that is cut short has it too.
        if not self._box_ferns:
            yield from self._regress()
        yield from self._boost()
        for miss_rate in self.recipe.miss_rates:
            if miss_rate not in self._stages:
                yield from self._calibrate(miss_rate)

    def cascade(self) -> Cascade:
        return Cascade(
            replace(self.recipe.spec, threshold=self._threshold),
            {rate: list(stages) for rate, stages in self._stages.items()},
            [fern for fern, _ in self._box_ferns],
            [outputs for _, outputs in self._box_ferns],
        )

    def survivors(self) -> list[tuple[int, float, float]]:
        """At some stages, their number and the shares of positives and negatives that go on."""
        if not self._undecided:
            return []
        stages = np.unique(np.geomspace(1, len(self._undecided), 24).round().astype(int)).tolist()
        shares = (self._undecided[stage - 1] for stage in stages)
        return [
            (n, round(p, 4), float(f"{q:.3g}")) for n, (p, q) in zip(stages, shares, strict=True)
        ]

    def _regress(self) -> Iterator[None]:
        recipe, jitter = self.recipe, self.recipe.jitter
        looser = replace(jitter, shift=_LOOSER * jitter.shift, scale=_LOOSER * jitter.scale)
        patches, _, targets = self.source.render(recipe.box_samples, [], looser, held_out=False)
        for learnt in islice(box_ferns(self.source, patches, targets), recipe.box_ferns):
            self._box_ferns.append(learnt)
            yield

    def _boost(self) -> Iterator[Stage[Fern]]:
        recipe = self.recipe
        loop = WaldBoost(self.source, self._test(recipe.miss_rate), recipe.boosting)
        self._stages[recipe.miss_rate] = loop.stages
        self._undecided = loop.calibration.undecided
        for stage in self._earlier:
            yield loop.calibration.append(stage.measurement, stage.outputs)
        reason = "reached its length"
        for stage in loop if len(loop.stages) < self._length else ():
            if len(scores := loop.calibration.positives.scores):
                # Until whole images have been tried. The best of an object's windows scores higher.
                self._threshold = float(scores.mean() - scores.std()) * _core.SCORE_UNIT
            if loop.negatives.short and not reason.startswith("negatives"):
                reason = f"negatives ran out at stage {len(loop.stages)}"
                overrun = max(_LEAST_STAGES, recipe.overrun * len(loop.stages))
                self._length = int(min(self._length, overrun))
            yield stage
            if len(loop.stages) >= self._length:
                break
        if len(loop.stages) < self._length:
            self._length, kind = (
                len(loop.stages),
                "positives" if len(loop.negatives) else "negatives",
            )
            reason = f"{kind} ran out at stage {self._length}"
        self.stopped = reason

    def _calibrate(self, miss_rate: float) -> Iterator[Stage[Fern]]:
        sizes = self.recipe.boosting.held_out_pool
        calibration = Calibration(self.source, self._test(miss_rate), sizes)
        for stage in self._stages[self.recipe.miss_rate]:
            yield calibration.append(stage.measurement, stage.outputs)
        self._stages[miss_rate] = calibration.stages

    def _test(self, miss_rate: float) -> WaldTest:
        return WaldTest(miss_rate, power=self.recipe.power)
