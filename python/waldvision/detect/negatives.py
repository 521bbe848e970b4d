"""Mines negative windows: those of the background that the stages so far cannot reject."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from waldvision import _core
from waldvision.boost.source import Scores
from waldvision.data.images import Pixels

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


class Miner:
    """Goes round the scenes, and never takes the same view of one twice."""

    def __init__(self, scenes: Sequence[Scene], settings: Mining, rng: np.random.Generator) -> None:
        self._scenes, self._settings, self._rng = scenes, settings, rng
        self._queue: list[int] = []
        #: Pixels scanned so far.
        self.scanned = 0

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
            scenes = self._next_scenes(min(step, budget - views))
            seeds = self._rng.integers(2**63, size=len(scenes), dtype=np.uint64)
            found, their_scores, _, eligible = model.mine(
                [(scene.pixels, scene.objects, scene.ignored) for scene in scenes],
                self._variants(len(scenes)),
                seeds,
                keep,
                limit,
                self._settings.overlap,
            )
            patches.append(found.reshape(-1, patch_len))
            scores.append(their_scores)
            wanted = share * len(scenes)
            # A call that only served to find the rate is not charged.
            views += len(scenes) if keep == 1 or 16 * eligible > wanted else 0
            taken += len(their_scores)
            keep = min(1.0, keep * min(16, 1.25 * wanted / max(eligible, 1e-9)))
            step = min(step + 4, 64)
        return np.concatenate(patches)[:count], np.concatenate(scores)[:count].astype(np.int32)

    def _next_scenes(self, most: int) -> list[Scene]:
        scenes: list[Scene] = []
        before = self.scanned
        while len(scenes) < most and self.scanned - before < _CALL_PIXELS:
            self._queue = self._queue or self._rng.permutation(len(self._scenes)).tolist()
            scenes.append(self._scenes[self._queue.pop()])
            self.scanned += scenes[-1].pixels.shape[0] * scenes[-1].pixels.shape[1]
        return scenes

    def _variants(self, count: int) -> NDArray[np.float64]:
        settings, rng = self._settings, self._rng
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
