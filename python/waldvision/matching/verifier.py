"""Sequential verification of matches."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.boost.thresholds import WaldTest
from waldvision.data.archive import Archived, Contents
from waldvision.data.arrays import Floats, as_finite, as_instance
from waldvision.data.images import ImageLike, as_pixels
from waldvision.matching.matches import Matches

STAGES, STATISTICS = 4, 8
#: The score that 1 stands for in the calibration sample.
UNIT = 1 / 8


@dataclass(frozen=True, eq=False)
class Verification:
    """For each match, whether it is ``accepted``, its score, and the growth ``steps`` spent.

    Scores are about log likelihood ratios; give ``-scores`` as ``distances`` to RANSAC. On request,
    ``regions`` has for each match the grown pixels, as rows of x and y in both images.
    """

    accepted: NDArray[np.bool_]
    scores: Floats
    steps: NDArray[np.intp]
    regions: list[NDArray[np.float32]] | None = None


class Verifier(Archived):
    """A projection for each stage, and the scores of held-out matches, which set the thresholds.

    All arrays have two entries, for matches without ratios and with. ``weights`` is (2, 4, 8), and
    ``right`` and ``wrong`` are (2, N, 4).
    """

    _KIND = "verifier"

    def __init__(self, weights: ArrayLike, right: ArrayLike, wrong: ArrayLike) -> None:
        self._weights = as_finite(weights, "weights", f"2, {STAGES}, {STATISTICS}")
        self._right, self._wrong = (
            as_finite(scores, "scores", f"2, N, {STAGES}").clip(-127, 127).astype(np.int8)
            for scores in (right, wrong)
        )
        self._thresholds: dict[tuple[bool, float, float], Floats] = {}

    def stages(
        self, with_ratios: bool, miss_rate: float, false_alarm_rate: float
    ) -> list[tuple[list[float], float, float]]:
        """Each stage's weights, and the scores from which it rejects and accepts."""
        if (key := (with_ratios, miss_rate, false_alarm_rate)) not in self._thresholds:
            self._thresholds[key] = UNIT * self._calibrate(
                int(with_ratios), miss_rate, false_alarm_rate
            )
        return [
            (weights, *ends)
            for weights, ends in zip(
                self._weights[int(with_ratios)].tolist(),
                self._thresholds[key].tolist(),
                strict=True,
            )
        ]

    def _calibrate(self, kind: int, miss_rate: float, false_alarm_rate: float) -> Floats:
        # Half of each allowance is kept for the last stage, which has to decide all the rest.
        test, ends = WaldTest(miss_rate / 2, false_alarm_rate / 2), []
        if not (miss_rate > 0 and false_alarm_rate > 0 and miss_rate + false_alarm_rate < 1):
            raise ValueError(
                "miss_rate and false_alarm_rate must be above 0 and sum to less than 1"
            )
        right, wrong = self._right[kind].astype(int), self._wrong[kind].astype(int)
        missed, alarms, totals = 0, 0, (max(1, len(right)), max(1, len(wrong)))
        for stage in range(STAGES - 1):
            reject, accept = test.advance(right[:, stage], wrong[:, stage])
            missed, alarms = (
                missed + np.sum(right[:, stage] <= reject),
                alarms + np.sum(wrong[:, stage] >= accept),
            )
            right, wrong = (
                own[(own[:, stage] > reject) & (own[:, stage] < accept)] for own in (right, wrong)
            )
            ends.append((reject + 0.5, accept - 0.5))
        cuts = np.arange(-127, 127) + 0.5
        misses = (missed + np.searchsorted(np.sort(right[:, -1]), cuts)) / totals[0] / miss_rate
        false_alarms = (
            (alarms + len(wrong) - np.searchsorted(np.sort(wrong[:, -1]), cuts))
            / totals[1]
            / false_alarm_rate
        )
        return np.array([*ends, 2 * [cuts[np.maximum(misses, false_alarms).argmin()]]])

    def _contents(self) -> Contents:
        return {}, {"weights": self._weights, "right": self._right, "wrong": self._wrong}

    @classmethod
    def _restore(cls, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(**arrays)


@cache
def _bundled() -> Verifier:
    return Verifier.load(Path(__file__).with_name("verifier.safetensors"))


def verify_matches(
    image1: ImageLike,
    image2: ImageLike,
    x1: ArrayLike,
    x2: ArrayLike,
    frames1: ArrayLike,
    frames2: ArrayLike,
    ratios: ArrayLike | None = None,
    *,
    miss_rate: float = 0.05,
    false_alarm_rate: float = 0.05,
    regions: bool = False,
    verifier: Verifier | None = None,
    bgr: bool = False,
) -> Verification:
    """Tell right matches from wrong ones by growing each into its surroundings.

    A match with a singular frame is rejected. Nothing grows outside an image or on a flat patch.
    For OpenCV's objects, pass ``*Matches.from_opencv(keypoints1, keypoints2, matches)``.

    Parameters
    ----------
    x1, x2 : (N, 2) array_like
    frames1, frames2 : (N, 2, 2) or (N, 2) array_like
        ``frames2 @ inv(frames1)`` maps offsets around ``x1`` to offsets around ``x2``. The unit is
        the keypoint's sigma. Two columns are the scale, and the angle in radians from x towards y.
    ratios : (N,) array_like, optional
        The best descriptor distance over the second best.
    miss_rate, false_alarm_rate : float
        The shares of right and of wrong matches that may be misjudged. Lower rates take more
        steps. If both cannot be met, they are exceeded in equal proportion.
    regions : bool
        Also return the grown pixels.
    verifier : Verifier
        A model from :func:`train_verifier`, in place of the bundled one.
    """
    matches = Matches.of(x1, x2, frames1, frames2, ratios)
    verifier = _bundled() if verifier is None else as_instance(verifier, "verifier", Verifier)
    stages = verifier.stages(ratios is not None, miss_rate, false_alarm_rate)
    table, grown = _core.verify_matches(
        [as_pixels(image1, bgr), as_pixels(image2, bgr)], matches.table(), stages, regions
    )
    accepted = table[:, 1] >= np.array([accept for *_, accept in stages])[table[:, 0].astype(int)]
    # RANSAC wants finite distances.
    return Verification(
        accepted, table[:, 1].clip(-1e3), table[:, 2].astype(np.intp), grown if regions else None
    )
