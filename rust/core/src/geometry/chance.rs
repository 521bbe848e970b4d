//! Whether a model has more support than chance would give the best of many.

use crate::ransac::Problem;

/// The expected number of false models that is put up with.
const FALSE_MODELS: f64 = 0.02;
/// Chance agreement is rare, so it is also counted at this many times the threshold.
const WIDER: f64 = 8.0;
const MOST_PAIRS: usize = 1 << 16;

fn ln_factorial(n: usize) -> f64 {
    let next = (n + 1) as f64;
    (next - 0.5) * next.ln() - next + 0.5 * std::f64::consts::TAU.ln() + 1.0 / (12.0 * next)
}

pub(super) fn ln_choose(n: usize, k: usize) -> f64 {
    ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k)
}

/// `inliers` of `matches` agree with a model that could be made to fit any `free` of them.
#[derive(Clone, Copy)]
pub(super) struct Support {
    pub inliers: usize,
    pub matches: usize,
    pub free: usize,
    /// How many models were tried.
    pub tried: f64,
}

impl Support {
    /// Whether that is too many for matches that agree at `rate` by chance.
    pub fn is_beyond(self, rate: f64) -> bool {
        if self.inliers <= self.free {
            return false;
        }
        let (k, n) = (self.inliers - self.free, self.matches - self.free);
        if k as f64 <= 1.5 * rate * n as f64 {
            return false;
        }
        // The binomial tail is below a geometric series from its first term.
        let ratio = (n - k) as f64 * rate / ((k + 1) as f64 * (1.0 - rate));
        let first = ln_choose(n, k) + k as f64 * rate.ln() + (n - k) as f64 * (-rate).ln_1p();
        // Refinement tries many more models than are counted, but there are only so many.
        let models = (1000.0 * self.tried).ln().min(ln_choose(self.matches, self.free));
        models + first - (-ratio).ln_1p() < FALSE_MODELS.ln()
    }
}

/// How often a model accepts a point of one match with the partner from another. Unlike a formula
/// for even noise, this allows for clustered points and for models that collapse the image.
pub(super) struct Mismatches<'a> {
    rows: &'a [[f32; 4]],
    error: fn(&[f64; 9], &[f64; 4]) -> (f64, f64),
    model: [f64; 9],
    threshold: f64,
    /// The constraints that a match has to meet: 2 for a map, 1 for epipolar geometry.
    constraints: i32,
    pairs: usize,
    hits: [usize; 2],
}

impl<'a> Mismatches<'a> {
    pub fn new<Q: Problem<4, 9>>(
        rows: &'a [[f32; 4]],
        model: [f64; 9],
        threshold: f64,
        constraints: i32,
    ) -> Self {
        Self { rows, error: Q::error::<f64>, model, threshold, constraints, pairs: 0, hits: [0; 2] }
    }

    /// Counts more pairs for as long as the answer is in doubt.
    pub fn cannot_explain(&mut self, support: Support) -> bool {
        let count = self.rows.len();
        let most = (count * (count - 1)).min(MOST_PAIRS);
        let mut wanted = self.pairs.max(64).min(most);
        loop {
            for pair in self.pairs..wanted {
                // Steps by a prime above any count visit every pair once, and spread early ones.
                let pair =
                    (pair as u128 * 1_125_899_906_842_597 % (count * (count - 1)) as u128) as usize;
                let (a, b) =
                    (self.rows[pair % count], self.rows[(pair + 1 + pair / count) % count]);
                let (numerator, denominator) =
                    (self.error)(&self.model, &[a[0], a[1], b[2], b[3]].map(f64::from));
                for (hits, reach) in
                    self.hits.iter_mut().zip([self.threshold, WIDER * self.threshold])
                {
                    *hits += usize::from(numerator < reach * reach * denominator);
                }
            }
            self.pairs = wanted;
            if wanted == most || !support.is_beyond(self.rate(0.0)) {
                return support.is_beyond(self.rate(0.0));
            }
            if support.is_beyond(self.rate(3.0)) {
                return true;
            }
            wanted = most.min(4 * wanted);
        }
    }

    /// The estimate, raised by some standard deviations.
    fn rate(&self, deviations: f64) -> f64 {
        let [near, wide] =
            self.hits.map(|hits| hits as f64 + deviations * (hits as f64 + 1.0).sqrt());
        near.max((wide + 1.0) / WIDER.powi(self.constraints)) / self.pairs as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binomial_coefficients_are_close() {
        for (n, k, exact) in [(4, 4, 1.0f64), (5, 2, 10.0), (52, 5, 2_598_960.0)] {
            assert!((ln_choose(n, k) - exact.ln()).abs() < 0.01);
        }
    }
}
