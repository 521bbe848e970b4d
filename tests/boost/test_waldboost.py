from itertools import islice

import numpy as np
import pytest

from waldvision.boost.thresholds import WaldTest
from waldvision.boost.waldboost import Boosting, WaldBoost

FEATURES = 30


class Gaussians:
    """Tabular data: columns of falling usefulness, each cut into eight bins."""

    bins = 8
    gaps = np.linspace(0.9, 0.2, FEATURES)

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def sample(self, count, positive):
        values = self.rng.normal((positive - 0.5) * self.gaps, 1, (count, FEATURES))
        return np.digitize(values, np.linspace(-1.5, 1.5, self.bins - 1))

    def draw(self, count, stages, *, positive, held_out):
        samples = self.sample(3 * count, positive)
        decisions, scores, _ = decide(stages, samples)
        return samples[decisions == 0][:count], scores[decisions == 0][:count]

    def select(self, positives, negatives):
        def cost(column):
            p, n = (
                np.bincount(side.samples[side.rows, column], side.weights, self.bins)
                for side in (positives, negatives)
            )
            return np.sqrt(p * n).sum()

        return min(range(FEATURES), key=cost)

    def tabulate(self, samples):
        return lambda column: samples[:, column]


def decide(stages, samples):
    decisions, scores, used = np.zeros((3, len(samples)), np.int32)
    for stage in stages:
        going = decisions == 0
        scores[going] += stage.outputs[samples[going, stage.measurement]]
        used += going
        decisions[going & (scores <= stage.reject)] = -1
        decisions[going & (scores >= stage.accept)] = 1
    return decisions, scores, used


@pytest.mark.parametrize(
    ("misses", "false_alarms", "power"), [(0.05, 0.05, 1), (0.2, 0.02, 1), (0.1, 0, 0.25)]
)
def test_errors_on_fresh_data_stay_under_walds_bounds(misses, false_alarms, power):
    source = Gaussians(0)
    settings = Boosting(pool=(3000, 3000), held_out_pool=(6000, 6000), shrinkage=1)
    stages = list(islice(WaldBoost(source, WaldTest(misses, false_alarms, power), settings), 25))
    good, _, _ = decide(stages, source.sample(20_000, True))
    bad, _, used = decide(stages, source.sample(20_000, False))
    assert misses / 10 < (good == -1).mean() <= misses / (1 - false_alarms)
    assert (bad == 1).mean() <= false_alarms / (1 - misses)
    assert (bad == -1).mean() > 0.7
    assert used.mean() < len(stages) / 2
    assert stages[0].measurement < 5


def test_the_threshold_follows_the_likelihood_ratio():
    rng = np.random.default_rng(0)
    good, bad = (rng.normal(mean, 100, 400_000).round().astype(int) for mean in (100, -100))
    reject, accept = WaldTest(0.02, 0.02).advance(good, bad)
    assert (bad <= reject).mean() / (good <= reject).mean() == pytest.approx(49, rel=0.05)
    assert (good >= accept).mean() / (bad >= accept).mean() == pytest.approx(49, rel=0.05)


def test_few_samples_certify_no_small_rate():
    assert WaldTest(0.01).advance(np.arange(10, 20), np.arange(10)) == (-np.inf, np.inf)
    assert WaldTest(0.01).advance(np.arange(1000, 2000), np.arange(1000))[0] == 999


@pytest.mark.parametrize("rates", [(-0.1, 0), (0.6, 0.4), (np.nan, 0)])
def test_impossible_rates_are_refused(rates):
    with pytest.raises(ValueError, match="miss_rate"):
        WaldTest(*rates)
