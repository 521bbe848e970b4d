"""Wald's thresholds for each stage, estimated from the scores of held-out samples.

Let P+ and P- be the shares of each class that are still undecided, and F+ and F- the
distributions of the score among those. With A = (1 - false_alarm_rate) / miss_rate, a stage
rejects up to the largest score at which

    q(P-) - q(P- (1 - F-))  >=  A P+ F+.

The right side is A times the positives lost. The left side telescopes to at most 1 over all
stages, so the losses sum to at most 1 / A. Wald's own rule has q(P) = P; with ``q(P) = P**power``
and a power below 1, more of the allowance is saved for rare survivors. Acceptance is the mirror
image, with q(P) = P and 1 / B = (1 - miss_rate) / false_alarm_rate in place of A.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waldvision.sprt import check_rates


@dataclass
class WaldTest:
    """Sets the thresholds of successive stages, and tracks what is still undecided."""

    miss_rate: float
    false_alarm_rate: float = 0.0
    power: float = 1.0
    positive_mass: float = 1.0
    negative_mass: float = 1.0

    def __post_init__(self) -> None:
        check_rates(self.miss_rate, self.false_alarm_rate)
        if not 0 < self.power <= 1:
            raise ValueError(f"power must be above 0 and at most 1, not {self.power}")

    def advance(self, positives: NDArray[Any], negatives: NDArray[Any]) -> tuple[float, float]:
        """The next stage's thresholds, from the integer scores of the undecided samples.

        A score at or below the first rejects, and one at or above the second accepts. Either is
        infinite if no decision is justified.
        """
        if len(positives) == 0 or len(negatives) == 0:
            return -math.inf, math.inf
        lowest = int(min(positives.min(), negatives.min()))
        length = int(max(positives.max(), negatives.max())) - lowest + 1
        good, bad = (np.bincount(s - lowest, minlength=length) for s in (positives, negatives))
        masses = self.positive_mass, self.negative_mass

        allowance = self.miss_rate / (1 - self.false_alarm_rate)
        rejected = _decided_bins(bad, good, masses[1], masses[0], allowance, self.power)
        allowance = self.false_alarm_rate / (1 - self.miss_rate)
        accepted = _decided_bins(good[::-1], bad[::-1], masses[0], masses[1], allowance, 1.0)
        accepted = min(accepted, length - rejected)

        undecided = slice(rejected, length - accepted)
        self.positive_mass *= (good[undecided].sum() + 1) / (len(positives) + 1)
        self.negative_mass *= (bad[undecided].sum() + 1) / (len(negatives) + 1)
        return (
            lowest + rejected - 1 if rejected else -math.inf,
            lowest + length - accepted if accepted else math.inf,
        )


def _decided_bins(
    right: NDArray[Any],
    wrong: NDArray[Any],
    right_mass: float,
    wrong_mass: float,
    allowance: float,
    power: float,
) -> int:
    """How many leading score bins can be decided, given the right and wrong samples in each."""
    # A cut just before the k-th of n samples loses k / (n + 1) of unseen ones, even for k = 1.
    lost = wrong_mass * (np.cumsum(wrong) + 1) / (wrong.sum() + 1)
    left = 1 - np.cumsum(right) / (right.sum() + 1)
    gained = right_mass**power * (1 - left**power)
    justified = np.flatnonzero((allowance * gained >= lost) & (right > 0))
    return int(justified[-1]) + 1 if len(justified) else 0
