//! Recovers a homography from 1,000 noisy matches, of which four in five are wrong.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use waldvision::Deadline;
use waldvision::geometry::{Matches, Matrix, Model, fit};
use waldvision::ransac::Options;

const TRUTH: Matrix = [[0.9, 0.1, 30.0], [-0.1, 1.1, 10.0], [1e-4, 2e-4, 1.0]];

fn main() -> waldvision::Result<()> {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut anywhere = || [random.random_range(0.0..640.0), random.random_range(0.0..480.0)];
    let first: Vec<_> = (0..1000).map(|_| anywhere()).collect();
    let mut second: Vec<_> = (0..1000).map(|_| anywhere()).collect();
    for ([x, y], target) in first.iter().zip(&mut second).step_by(5) {
        let [u, v, w] = TRUTH.map(|[a, b, c]| a * x + b * y + c);
        *target = [u, v].map(|value| value / w + random.random_range(-0.5..0.5));
    }

    let matches = Matches { first: &first, second: &second, distances: None };
    let found = fit(Model::Homography, matches, &Options::new(3.0), &Deadline::default())?;
    let inliers = found.inliers.iter().filter(|&&inlier| inlier).count();
    println!("{:?}: {inliers} inliers after {} samples", found.status, found.work.samples);
    for row in found.matrix.iter().flatten() {
        println!("{row:9.4?}");
    }
    Ok(())
}
