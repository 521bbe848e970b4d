//! WaldSAC: whole fits, and the rate at which samples are solved and verified.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use waldvision::geometry::{Matches, Matrix, Model, fit};
use waldvision::ransac::{Options, Verification};
use waldvision::{Deadline, threads};

const CAMERA: Matrix = [[800.0, 0.0, 0.0], [0.0, 800.0, 0.0], [0.0, 0.0, 1.0]];
const MODELS: [(&str, Model); 4] = [
    ("affine", Model::Affine),
    ("homography", Model::Homography),
    ("fundamental", Model::Fundamental),
    ("essential", Model::Essential([CAMERA; 2])),
];

/// A camera moves sideways past a wall, or past a deep scene for the epipolar models.
fn views(model: Model, count: usize, inliers: f64) -> (Vec<[f64; 2]>, Vec<[f64; 2]>) {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let deep = matches!(model, Model::Fundamental | Model::Essential(_));
    let one = |_| {
        let mut point = |reach: f64| [0; 2].map(|_| random.random_range(-reach..reach));
        let (first, wrong, noise) = (point(400.0), point(400.0), point(0.5));
        let shift = if deep { random.random_range(20.0..150.0) } else { 80.0 };
        let second = [first[0] + shift + noise[0], first[1] + noise[1]];
        (first, if random.random_bool(inliers) { second } else { wrong })
    };
    (0..count).map(one).unzip()
}

fn geometry(criterion: &mut Criterion) {
    threads::set_count(1).unwrap();
    let plain = Options { verification: Verification::Plain, ..Options::new(1.0) };
    let endless = Options { confidence: 1.0, max_iterations: 10_000, ..Options::new(1.0) };
    for (case, count, inliers, options, elements) in [
        ("fit 100 matches", 100, 0.5, Options::new(1.0), 100),
        ("fit 2000 matches", 2000, 0.5, Options::new(1.0), 2000),
        ("fit 2000 matches, plain verification", 2000, 0.5, plain, 2000),
        ("fit 100000 matches", 100_000, 0.5, Options::new(1.0), 100_000),
        ("10000 samples", 2000, 0.3, endless, 10_000),
    ] {
        let mut group = criterion.benchmark_group(case);
        group.throughput(Throughput::Elements(elements));
        for (name, model) in MODELS {
            let (first, second) = views(model, count, inliers);
            let matches = Matches { first: &first, second: &second, distances: None };
            group.bench_function(name, |bencher| {
                bencher.iter(|| {
                    fit(model, black_box(matches), &options, &Deadline::default()).unwrap()
                })
            });
        }
    }
}

criterion_group!(benches, geometry);
criterion_main!(benches);
