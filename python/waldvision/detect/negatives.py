"""Mines negative windows: those of the background that the stages so far cannot reject."""

import copy
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from waldvision import _core
from waldvision.boost.source import Scores
from waldvision.data.images import Pixels
from waldvision.parallel.remote import Workers

#: Pixels scanned in one call to the core, which Ctrl-C has to wait for.
_CALL_PIXELS = 8_000_000
#: A refill draws on at least this many views, so that no few images dominate it.
_LEAST_VIEWS = 256


def _no_boxes() -> NDArray[np.float64]:
    return np.empty((0, 4))


@dataclass(frozen=True)
class Scene:
    """An (H, W, C) image. Windows on its objects, or inside its ignored boxes, are not mined."""

    pixels: Pixels
    objects: NDArray[np.float64] = field(default_factory=_no_boxes)
    ignored: NDArray[np.float64] = field(default_factory=_no_boxes)


@dataclass(frozen=True, kw_only=True)
class Mining:
    """How backgrounds are searched. Every view of one is flipped, scaled and lit anew."""

    #: The smallest object size scanned for is drawn from this range, in the scenes' pixels.
    smallest: tuple[float, float]
    largest: float = np.inf
    #: The share of views that are turned on their side or upside down.
    turned: float = 0.5
    #: Standard deviations of the logs of a view's aspect ratio, gamma and gain.
    stretch: float = 0.1
    gamma: float = 0.2
    gain: float = 0.15
    #: Windows that overlap an object by more than this are no negatives.
    overlap: float = 0.3
    #: One refill looks at each scene at most this often.
    passes: float = 4.0


class _Views(NamedTuple):
    """One call to the core: scenes by their number, and how to look at each."""

    scenes: list[int]
    variants: NDArray[np.float64]
    seeds: NDArray[np.uint64]


class _Mined(NamedTuple):
    patches: Pixels
    scores: NDArray[np.int16]
    #: Windows that would have been taken without the limit.
    eligible: int


class Miner:
    """Goes round the scenes, and never takes the same view of one twice."""

    def __init__(
        self,
        scenes: Sequence[Scene],
        settings: Mining,
        rng: np.random.Generator,
        workers: Workers | None = None,
    ) -> None:
        self._scenes, self._settings, self._rng = scenes, settings, rng
        self._remote = workers and workers.install(partial(_mine_remotely, scenes))
        self._queue: list[int] = []

    def mine(self, model: _core.Model, count: int, patch_len: int) -> tuple[Pixels, Scores]:
        """Up to ``count`` patches that ``model`` does not reject, and their scores."""
        budget = max(1, round(self._settings.passes * len(self._scenes)))
        share = count / min(_LEAST_VIEWS, budget)
        limit = int(8 * share) + 1
        patches, scores = [], []
        views, taken = 0, 0
        # Survivors may be anything from all windows to one in millions. Start by keeping few,
        # and steer towards an even share from each view.
        keep, step = 2.0**-12, 4
        while views < budget and taken < count:
            asked = keep
            for scenes, mined in self._scan(model, keep, limit, step, budget - views):
                patches.append(mined.patches.reshape(-1, patch_len))
                scores.append(mined.scores)
                wanted = share * scenes
                # A call that only served to find the rate is not charged.
                views += scenes if keep == 1 or 16 * mined.eligible > wanted else 0
                taken += len(mined.scores)
                keep = min(1.0, keep * min(16, 1.25 * wanted / max(mined.eligible, 1e-9)))
                step = _grown(step)
                if keep != asked or taken >= count:
                    break
        return np.concatenate(patches)[:count], np.concatenate(scores)[:count].astype(np.int32)

    def _scan(
        self, model: _core.Model, keep: float, limit: int, step: int, left: int
    ) -> Iterator[tuple[int, _Mined]]:
        """The next calls: how many views each had, and what it found.

        While every survivor is kept, which is when mining is slow, calls do not depend on each
        other, so workers run ahead. Calls that are not consumed leave no trace, not even in the
        generator, so the model is that of one process.
        """
        settings = keep, limit, self._settings.overlap
        if not self._remote or keep < 1:
            views = self._next_views(min(step, left), self._rng, self._queue)
            yield len(views.scenes), _mine(self._scenes, views, model, *settings)
            return
        states: deque[tuple[int, Any, list[int]]] = deque()

        def ahead(step: int, left: int) -> Iterator[_Views]:
            rng, queue = copy.deepcopy(self._rng), self._queue.copy()
            while left > 0:
                views = self._next_views(min(step, left), rng, queue)
                states.append((len(views.scenes), rng.bit_generator.state, queue.copy()))
                step, left = _grown(step), left - len(views.scenes)
                yield views

        for mined in self._remote.map(ahead(step, left), model.to_bytes(), *settings):
            scenes, self._rng.bit_generator.state, self._queue = states.popleft()
            yield scenes, mined

    def _next_views(self, most: int, rng: np.random.Generator, queue: list[int]) -> _Views:
        chosen: list[int] = []
        pixels = 0
        while len(chosen) < most and pixels < _CALL_PIXELS:
            if not queue:
                queue += rng.permutation(len(self._scenes)).tolist()
            chosen.append(queue.pop())
            pixels += math.prod(self._scenes[chosen[-1]].pixels.shape[:2])
        seeds = rng.integers(2**63, size=len(chosen), dtype=np.uint64)
        return _Views(chosen, _variants(self._settings, len(chosen), rng), seeds)


def _grown(step: int) -> int:
    return min(step + 4, 64)


def _variants(settings: Mining, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    turns = np.where(rng.random(count) < settings.turned, rng.integers(1, 4, count), 0)
    low, high = np.log(settings.smallest)
    spreads = [settings.stretch, settings.gamma, settings.gain]
    return np.column_stack(
        [
            turns % 2,
            rng.integers(2, size=count),
            turns // 2,
            np.exp(rng.uniform(low, high, count)),
            np.full(count, settings.largest),
            np.exp(rng.normal(0, spreads, (count, 3)).clip(-0.6, 0.6)),
        ]
    )


def _mine(scenes: Sequence[Scene], views: _Views, model: _core.Model, *settings: Any) -> _Mined:
    chosen = [(scenes[i].pixels, scenes[i].objects, scenes[i].ignored) for i in views.scenes]
    patches, scores, _, eligible = model.mine(chosen, views.variants, views.seeds, *settings)
    return _Mined(patches, scores, eligible)


def _mine_remotely(
    scenes: Sequence[Scene], calls: Sequence[_Views], stages: bytes, *settings: Any
) -> list[_Mined]:
    model = _core.Model.from_bytes(stages)
    return [_mine(scenes, views, model, *settings) for views in calls]
