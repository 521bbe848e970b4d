"""WaldBoost (Šochman and Matas, 2005): boosting orders the measurements, Wald's test stops them.

Each round adds the measurement that real AdaBoost prefers, sets its thresholds on held-out
samples, lets the decided samples go and asks the source for new ones that are still undecided.
Scores are integers from the start, so the thresholds fit exactly what is computed at run time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic

import numpy as np
from numpy.typing import NDArray

from waldvision.boost.adaboost import boosting_weights, real_outputs
from waldvision.boost.pool import Pool
from waldvision.boost.source import M, Source, Stage, Weighted
from waldvision.boost.thresholds import WaldTest


@dataclass(frozen=True, kw_only=True)
class Boosting:
    """Settings of the loop. Pool sizes are (positives, negatives)."""

    pool: tuple[int, int] = (20_000, 20_000)
    held_out_pool: tuple[int, int] = (10_000, 5_000)
    #: The share of each AdaBoost step that is taken.
    shrinkage: float = 0.4
    #: Added to each class's weight in each bin.
    smoothing: float = 1e-4
    #: No sample weighs more than this many times the mean.
    weight_cap: float = 100.0
    #: The score that 1 stands for in a stage's outputs.
    unit: float = 1 / 64
    #: Replace the training positives after this many stages, if the source can vary them.
    renew_positives: int | None = None


class Calibration(Generic[M]):
    """Turns weak classifiers into stages by running Wald's test on held-out pools."""

    def __init__(self, source: Source[M], test: WaldTest, sizes: tuple[int, int]) -> None:
        self.test = test
        self.stages: list[Stage[M]] = []
        #: After each stage, the estimated shares of positives and negatives still undecided.
        self.undecided: list[tuple[float, float]] = []
        self._pools = _pools(source, sizes, held_out=True)

    @property
    def positives(self) -> Pool[M]:
        return self._pools[0]

    def append(self, measurement: M, outputs: NDArray[np.int8]) -> Stage[M]:
        for pool in self._pools:
            pool.refill(self.stages)
            pool.add(outputs, pool.measure(measurement))
        stage = Stage(measurement, outputs, *self.test.advance(*(p.scores for p in self._pools)))
        for pool in self._pools:
            pool.prune(stage)
        self.stages.append(stage)
        self.undecided.append((self.test.positive_mass, self.test.negative_mass))
        return stage


class WaldBoost(Generic[M]):
    """The training loop. Iterating yields one new stage at a time, until a class runs out.

    ``stages`` is a usable classifier after every step. Samples that it leaves undecided are the
    business of a final threshold or classifier.
    """

    def __init__(self, source: Source[M], test: WaldTest, settings: Boosting) -> None:
        self._source, self._settings = source, settings
        self._pools = _pools(source, settings.pool, held_out=False)
        self.calibration = Calibration(source, test, settings.held_out_pool)

    @property
    def stages(self) -> Sequence[Stage[M]]:
        return self.calibration.stages

    @property
    def negatives(self) -> Pool[M]:
        """The training negatives, which tell whether mining still finds any."""
        return self._pools[1]

    def __iter__(self) -> Iterator[Stage[M]]:
        while self._refill():
            yield self._step()

    def _refill(self) -> bool:
        period = self._settings.renew_positives
        if period and len(self.stages) % period == 0:
            self._pools[0].clear()
        for pool in self._pools:
            pool.refill(self.stages)
        return all(len(pool) for pool in self._pools)

    def _step(self) -> Stage[M]:
        settings, source = self._settings, self._source
        classes = [
            Weighted(
                pool.samples,
                pool.rows,
                boosting_weights(pool.scores * (sign * settings.unit), cap=settings.weight_cap),
            )
            for pool, sign in zip(self._pools, (1, -1), strict=True)
        ]
        measurement = source.select(*classes)
        bins = [pool.measure(measurement) for pool in self._pools]
        masses = [
            np.bincount(where, members.weights, source.bins).astype(np.float64)
            for where, members in zip(bins, classes, strict=True)
        ]
        step = settings.shrinkage * real_outputs(*masses, smoothing=settings.smoothing)
        outputs = np.rint(step / settings.unit).clip(-127, 127).astype(np.int8)
        stage = self.calibration.append(measurement, outputs)
        for pool, where in zip(self._pools, bins, strict=True):
            pool.add(outputs, where)
            pool.prune(stage)
        return stage


def _pools(source: Source[M], sizes: tuple[int, int], *, held_out: bool) -> list[Pool[M]]:
    return [
        Pool(source, size, positive=positive, held_out=held_out)
        for size, positive in zip(sizes, (True, False), strict=True)
    ]
