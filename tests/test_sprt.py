import numpy as np
import pytest
from scipy.stats import binom

from waldvision import SPRT


@pytest.mark.parametrize(
    ("misses", "false_alarms"), [(0.05, 0.05), (0.002, 0.1), (0.3, 0.01), (0.05, 0)]
)
def test_error_rates_stay_within_walds_bounds(misses, false_alarms):
    test, rng = (
        SPRT.gaussian(
            positive=3, negative=2, deviation=2, miss_rate=misses, false_alarm_rate=false_alarms
        ),
        np.random.default_rng(0),
    )
    for mean, wrong, bound in (
        (3, -1, misses / (1 - false_alarms)),
        (2, 1, false_alarms / (1 - misses)),
    ):
        errors = np.sum(test.run(rng.normal(mean, 2, (10_000, 300))).decision == wrong)
        assert 0.3 * bound * 10_000 <= errors <= binom.ppf(0.975, 10_000, bound)


def test_the_worked_example():
    test = SPRT.bernoulli(positive=0.7, negative=0.3)
    result = test.run(np.random.default_rng(0).random((40_000, 150)) < 0.7)
    assert np.mean(result.decision == -1) == pytest.approx(0.0326, abs=0.003)
    assert result.steps.mean() == pytest.approx(9.35, abs=0.1)
    assert test.expected_length(0.7) == pytest.approx(7.82, abs=0.005)
    assert [test.operating_characteristic(rate) for rate in (0, 0.3, 0.5, 0.7, 1)] == pytest.approx(
        [0, 0.05, 0.5, 0.95, 1]
    )


@pytest.mark.parametrize("truth", [-0.02, 0.03, 0.05, 0.1])
def test_walds_approximations_hold_for_small_steps(truth):
    test = SPRT.gaussian(positive=0.1, negative=0, miss_rate=0.1, false_alarm_rate=0.2)
    result = test.run(np.random.default_rng(0).normal(truth, 1, (2000, 3000)))
    assert test.operating_characteristic(truth) == pytest.approx(
        np.mean(result.decision == 1), abs=0.03
    )
    assert test.expected_length(truth) == pytest.approx(result.steps.mean(), rel=0.12)


def test_a_stream_equals_an_array():
    sequences, test = np.random.default_rng(0).normal(0, 1, (50, 8)), SPRT()
    result = test.run(sequences)
    assert set(result.decision) == {-1, 0, 1}
    for row, *expected in zip(
        sequences, result.decision, result.steps, result.log_ratio, strict=True
    ):
        test.reset()
        assert [[test.update(value) for value in row][-1], test.steps, test.log_ratio] == expected
    assert (test.run([]).decision, test.run([np.inf, -np.inf]).decision) == (0, 1)


def test_bad_input_names_its_cause():
    for call, message in [
        (lambda: SPRT(miss_rate=0.96), "sum to less"),
        (lambda: SPRT().update(np.nan), "NaN"),
        (lambda: SPRT.bernoulli(positive=0.7, negative=0.3).run([2]), "0 or 1"),
        (lambda: SPRT().expected_length(0), "needs SPRT"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
