//! Wald's sequential test between two rates of success.

/// Rejects the hypothesis that successes come at the `good` rate, in favour of the lower `bad`
/// one, once the likelihood ratio exceeds `threshold`, Wald's A.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BernoulliTest {
    /// The rate of success of a good candidate.
    pub good: f64,
    /// That of a bad one.
    pub bad: f64,
    /// The likelihood ratio above which a candidate is rejected.
    pub threshold: f64,
}

impl BernoulliTest {
    /// The test that finds a good candidate soonest, if making a candidate takes as long as `cost`
    /// observations (Matas and Chum, 2005). Needs `0 < bad < good < 1`.
    pub fn fastest(good: f64, bad: f64, cost: f64) -> Self {
        let mut test = Self { good, bad, threshold: 1.0 };
        let start = cost * test.drift(bad) + 1.0;
        for _ in 0..8 {
            test.threshold = start + test.threshold.ln();
        }
        test
    }

    /// What a success and a failure add to the log likelihood ratio.
    pub fn steps(&self) -> [f64; 2] {
        [(self.bad / self.good).ln(), ((1.0 - self.bad) / (1.0 - self.good)).ln()]
    }

    /// The mean step if the true rate is `rate`.
    pub fn drift(&self, rate: f64) -> f64 {
        let [success, failure] = self.steps();
        rate * success + (1.0 - rate) * failure
    }

    /// At least this share of the candidates whose true rate is `rate` are never rejected.
    pub fn survival(&self, rate: f64) -> f64 {
        1.0 - self.threshold.powf(-self.exponent(rate))
    }

    /// The positive power of the likelihood ratio that has mean 1, or 0 if there is none.
    fn exponent(&self, rate: f64) -> f64 {
        let [success, failure] = self.steps();
        if rate >= 1.0 {
            return f64::INFINITY;
        }
        if rate * success + (1.0 - rate) * failure >= 0.0 {
            return 0.0;
        }
        // The mean is convex in the power, so Newton's method descends to the root from above.
        let mut power = -(1.0 - rate).ln() / failure;
        for _ in 0..50 {
            let terms = [rate * (power * success).exp(), (1.0 - rate) * (power * failure).exp()];
            let step = (terms[0] + terms[1] - 1.0) / (terms[0] * success + terms[1] * failure);
            power -= step;
            if step < 1e-3 {
                break;
            }
        }
        power.max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn thresholds_and_exponents_match_worked_examples() {
        assert!((BernoulliTest::fastest(0.1, 0.01, 200.0).threshold - 18.166).abs() < 1e-3);
        let test = BernoulliTest::fastest(0.2, 0.05, 200.0 / 2.38);
        assert!((test.threshold - 11.321).abs() < 1e-3);
        assert!((test.exponent(0.2) - 1.0).abs() < 1e-3);
        assert!((test.exponent(0.3) - 1.9588).abs() < 1e-3);
        assert_eq!(test.survival(0.05), 0.0);
    }

    #[test]
    fn survival_is_a_tight_lower_bound() {
        let test = BernoulliTest::fastest(0.2, 0.05, 50.0);
        let ([success, failure], mut random) = (test.steps(), rand_pcg::Pcg64Mcg::seed_from_u64(0));
        for rate in [0.15, 0.2, 0.3] {
            let mut survives = || {
                let mut ratio = 0.0;
                (0..1000).all(|_| {
                    ratio += if random.random_bool(rate) { success } else { failure };
                    ratio <= test.threshold.ln()
                })
            };
            let share = (0..5000).filter(|_| survives()).count() as f64 / 5000.0;
            assert!((-0.01..0.04).contains(&(share - test.survival(rate))), "{rate}: {share}");
        }
    }
}
