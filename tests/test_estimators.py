import numpy as np
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from waldvision.estimators import (
    AdaBoostClassifier,
    RateWarning,
    WaldBoostClassifier,
    WaldTreeClassifier,
)

pytestmark = pytest.mark.filterwarnings("ignore::waldvision.estimators.RateWarning")
sequential = pytest.mark.parametrize("kind", [WaldBoostClassifier, WaldTreeClassifier])


def shifted(count, seed, features=60, shift=0.8):
    rng = np.random.default_rng(seed)
    y = rng.random(count) < 0.4
    return rng.normal(size=(count, features)) + shift * y[:, None], y


@parametrize_with_checks(
    [
        AdaBoostClassifier(20),
        AdaBoostClassifier(20, algorithm="discrete"),
        WaldBoostClassifier(20),
        WaldTreeClassifier(20),
    ]
)
def test_scikit_learn_accepts_them(estimator, check):
    check(estimator)


def test_the_ten_point_example():
    X = [(1, 2), (2, 3), (4, 8), (6, 10), (8, 7), (9, 9), (3, 1), (5, 4), (7, 5), (10, 6)]
    y = np.repeat([1, -1], 5)
    model = AdaBoostClassifier(3, algorithm="discrete").fit(X, y)
    assert model.errors_ == pytest.approx([3 / 10, 3 / 14, 3 / 22])
    assert model.votes_ == pytest.approx([0.4236, 0.6496, 0.9229], abs=1e-4)
    assert model.normalizers_ == pytest.approx([0.9165, 0.8207, 0.6863], abs=1e-4)
    assert 0 < model.margins(X, y).min() < model.margins(X, y).max() <= 1


@pytest.mark.parametrize("algorithm", ["real", "discrete"])
def test_the_bound_is_the_mean_exponential_loss(algorithm):
    X, y = shifted(1000, 0, 5)
    model = AdaBoostClassifier(30, algorithm=algorithm).fit(X, y)
    losses = [
        np.exp(np.where(y, -scores, scores)).mean() for scores in model.staged_decision_function(X)
    ]
    assert losses == pytest.approx(model.error_bounds_)


@sequential
@pytest.mark.parametrize(("misses", "false_alarms"), [(0.01, 0.01), (0.03, 0.1), (0.15, 0.02)])
def test_error_rates_on_fresh_data_stay_within_walds_bounds(kind, misses, false_alarms):
    model = kind(miss_rate=misses, false_alarm_rate=false_alarms).fit(*shifted(60_000, 0))
    X, y = shifted(10_000, 1)
    verdicts = model.decide(X)
    assert model.certified_
    assert verdicts.early.mean() > 0.8
    for members, bound in ((y, misses / (1 - false_alarms)), (~y, false_alarms / (1 - misses))):
        assert np.sum(verdicts.labels[members] != y[members]) <= binom.ppf(
            0.975, members.sum(), bound
        )


@sequential
def test_it_says_when_it_cannot_show_the_rates(kind):
    for data, rounds, reason in (
        (shifted(200, 0), 50, "too few"),
        (shifted(5000, 0), 3, "rounds ran out"),
    ):
        with pytest.warns(RateWarning, match=reason):
            assert not kind(rounds).fit(*data).certified_


@sequential
def test_lazy_features_are_computed_only_when_needed(kind):
    X, y = shifted(4000, 0, 10, 1.2)
    calls, costs = np.zeros((len(X), 10), int), np.r_[np.ones(8), 100, 100]

    def feature(column):
        def measure(items):
            np.add.at(calls, ([int(item) for item in items], column), 1)
            return X[[int(item) for item in items], column]

        return measure

    names = list(map(str, range(len(X))))
    model = kind(12, costs=costs, features=list(map(feature, range(10)))).fit(names, y)
    calls[:] = 0
    verdicts = model.decide(names)
    assert (calls.max(), calls[:, 8:].sum(), calls.sum() < 0.95 * calls[:, :8].size) == (1, 0, True)
    np.testing.assert_array_equal(
        [calls.sum(1), calls @ costs], [verdicts.measurements, verdicts.cost]
    )
    np.testing.assert_array_equal(verdicts.labels, kind(12, costs=costs).fit(X, y).predict(X))


def test_a_final_estimator_decides_the_rest():
    (X, y), (fresh, truth) = shifted(5000, 0), shifted(3000, 1)
    verdicts = WaldBoostClassifier(5, final_estimator=LogisticRegression()).fit(X, y).decide(fresh)
    assert set(verdicts.measurements[~verdicts.early]) == {60}
    assert (
        np.mean(verdicts.labels == truth)
        > WaldBoostClassifier(5).fit(X, y).score(fresh, truth) + 0.1
    )


def test_the_tree_measures_what_the_first_value_calls_for():
    def data(seed):
        X, y = shifted(20_000, seed, 12, 0)
        X[:, 0] = np.random.default_rng(seed + 9).random(len(y)) < np.where(y, 0.85, 0.15)
        X[:, 1:6] += 1.2 * (y * X[:, 0])[:, None] - 0.6 * X[:, :1]
        X[:, 6:11] += (1.2 * y[:, None] - 0.6) * (1 - X[:, :1])
        return X, y

    fresh, truth = data(1)
    chain, tree = (
        kind().fit(*data(0)).decide(fresh) for kind in (WaldBoostClassifier, WaldTreeClassifier)
    )
    assert np.mean(tree.labels == truth) > np.mean(chain.labels == truth)
    assert tree.measurements.mean() < 0.8 * chain.measurements.mean()
