"""Wald's sequential probability ratio test."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision.data.arrays import Floats, as_numbers


@dataclass(frozen=True, eq=False)
class Decisions:
    """For each sequence: the ``decision``, the ``steps`` that it took, and the summed log ratio.

    A decision is 1 for positive, -1 for negative, and 0 if the observations ran out first.
    """

    decision: NDArray[np.int8]
    steps: NDArray[np.intp]
    log_ratio: Floats


@dataclass(frozen=True)
class _Bernoulli:
    positive: float
    negative: float

    def log_ratios(self, values: Floats) -> Floats:
        if not np.isin(values, (0, 1)).all():
            raise ValueError("Bernoulli observations must be 0 or 1")
        return np.where(
            values == 1,
            math.log(self.positive / self.negative),
            math.log((1 - self.positive) / (1 - self.negative)),
        )

    def moments(self, rate: float) -> tuple[float, float, float]:
        """A step's mean and mean square, and the other power at which the ratio has mean 1."""
        from scipy.optimize import brentq

        if not 0 <= rate <= 1:
            raise ValueError(f"the true rate must be from 0 to 1, not {rate}")
        steps, shares = self.log_ratios(np.arange(2.0)), np.array([1 - rate, rate])
        mean, square = float(shares @ steps), float(shares @ steps**2)
        if rate in (0, 1) or abs(mean) < 1e-7 * math.sqrt(square):
            return mean, square, -mean * (1e9 if rate in (0, 1) else 2 / square)
        against = (steps * mean).argmin()
        far = (1 - math.log(shares[against])) / steps[against]
        return (
            mean,
            square,
            float(brentq(lambda h: shares @ np.expm1(h * steps) / h, 1e-14 * far, far)),
        )


@dataclass(frozen=True)
class _Gaussian:
    positive: float
    negative: float
    deviation: float

    def log_ratios(self, values: Floats) -> Floats:
        return (
            (values - (self.positive + self.negative) / 2)
            * (self.positive - self.negative)
            / self.deviation**2
        )

    def moments(self, mean: float) -> tuple[float, float, float]:
        step, variance = (
            float(self.log_ratios(np.array(mean))),
            ((self.positive - self.negative) / self.deviation) ** 2,
        )
        return step, variance + step**2, -2 * step / variance


class SPRT:
    """Decides between positive and negative with as few observations as the error rates allow.

    Observations are ``log p(x | positive) - log p(x | negative)``, or plain values for a test made
    by :meth:`bernoulli` or :meth:`gaussian`. Positives are missed at a rate of at most
    ``miss_rate / (1 - false_alarm_rate)``, and the other way round. A rate of 0 means never.

    Examples
    --------
    >>> test = SPRT.bernoulli(positive=0.7, negative=0.3)
    >>> [test.update(x) for x in (1, 1, 0, 1, 1, 1)]
    [0, 0, 0, 0, 0, 1]
    """

    def __init__(self, *, miss_rate: float = 0.05, false_alarm_rate: float = 0.05) -> None:
        check_rates(miss_rate, false_alarm_rate)
        self.miss_rate, self.false_alarm_rate = miss_rate, false_alarm_rate
        #: A summed log ratio at or beyond these decides.
        self.reject = math.log(miss_rate / (1 - false_alarm_rate)) if miss_rate else -math.inf
        self.accept = math.log((1 - miss_rate) / false_alarm_rate) if false_alarm_rate else math.inf
        self._model: _Bernoulli | _Gaussian | None = None
        self.reset()

    @classmethod
    def bernoulli(
        cls,
        *,
        positive: float,
        negative: float,
        miss_rate: float = 0.05,
        false_alarm_rate: float = 0.05,
    ) -> Self:
        """For observations of 0 or 1, given the rate of ones under each hypothesis."""
        if not (0 < positive < 1 and 0 < negative < 1 and positive != negative):
            raise ValueError(
                f"the rates must differ, and lie between 0 and 1, not {positive} and {negative}"
            )
        test = cls(miss_rate=miss_rate, false_alarm_rate=false_alarm_rate)
        test._model = _Bernoulli(positive, negative)
        return test

    @classmethod
    def gaussian(
        cls,
        *,
        positive: float,
        negative: float,
        deviation: float = 1.0,
        miss_rate: float = 0.05,
        false_alarm_rate: float = 0.05,
    ) -> Self:
        """For normal observations, given the mean under each hypothesis."""
        if not (0 < deviation < math.inf and 0 < abs(positive - negative) < math.inf):
            raise ValueError("the means must be finite and differ, and deviation must be positive")
        test = cls(miss_rate=miss_rate, false_alarm_rate=false_alarm_rate)
        test._model = _Gaussian(positive, negative, deviation)
        return test

    def reset(self) -> None:
        """Start a new stream."""
        self.decision, self.steps, self.log_ratio = 0, 0, 0.0

    def update(self, observation: float) -> int:
        """Take in one observation, and return the decision so far. A decision stands."""
        if not self.decision:
            self.log_ratio += self._log_ratios(observation).item()
            self.decision, self.steps = (
                (self.log_ratio >= self.accept) - (self.log_ratio <= self.reject),
                self.steps + 1,
            )
        return self.decision

    def run(self, observations: ArrayLike) -> Decisions:
        """Test each sequence along the last axis from its start. The stream is not affected."""
        steps = np.atleast_1d(self._log_ratios(observations))
        # Infinite steps of both signs can follow a decision.
        with np.errstate(invalid="ignore"):
            sums = np.concatenate([np.zeros((*steps.shape[:-1], 1)), steps], -1).cumsum(-1)
        ends = (sums >= self.accept) | (sums <= self.reject)
        ends[..., -1] = True
        taken = ends.argmax(-1)
        last = np.take_along_axis(sums, taken[..., None], -1)[..., 0]
        return Decisions(
            np.subtract(last >= self.accept, last <= self.reject, dtype=np.int8), taken, last
        )

    def operating_characteristic(self, truth: float) -> float:
        """Wald's approximation of how often it decides positive, for a true rate or mean."""
        power = self._moments(truth)[2]
        if abs(power) * (self.accept - self.reject) < 1e-6:
            return -self.reject / (self.accept - self.reject)
        # In this form no exponent is positive.
        away, ahead = (self.reject, self.accept) if power < 0 else (self.accept, self.reject)
        share = math.expm1(-power * away) / math.expm1(power * (ahead - away))
        return share if power < 0 else 1 - share

    def expected_length(self, truth: float) -> float:
        """Wald's approximation of the mean steps. It is low, as it ignores the last overshoot."""
        mean, square, power = self._moments(truth)
        if abs(power) * (self.accept - self.reject) < 1e-4:
            return -self.reject * self.accept / square
        share = self.operating_characteristic(truth)
        return (share * self.accept + (1 - share) * self.reject) / mean

    def _moments(self, truth: float) -> tuple[float, float, float]:
        if self._model is None or not (self.miss_rate and self.false_alarm_rate):
            raise ValueError("this needs SPRT.bernoulli or SPRT.gaussian, with both rates above 0")
        return self._model.moments(truth)

    def _log_ratios(self, observations: ArrayLike) -> Floats:
        if np.isnan(values := as_numbers(observations, "observations")).any():
            raise ValueError("observations must not be NaN")
        return self._model.log_ratios(values) if self._model else values


def check_rates(misses: float, false_alarms: float) -> None:
    if not (misses >= 0 and false_alarms >= 0 and misses + false_alarms < 1):
        raise ValueError(
            "miss_rate and false_alarm_rate must be at least 0 and sum to less than 1, "
            f"not {misses} and {false_alarms}"
        )
