//! The exact keypoint detectors, match verification, and the weak-learner search for tables.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use waldvision::boost::column_histograms;
use waldvision::image::{ImageView, Layout};
use waldvision::keypoints::{hessian_laplace, kadir_brady};
use waldvision::verify::{Frame, Match, STATISTICS, Stage, verify};
use waldvision::{Deadline, threads};

fn kernels(criterion: &mut Criterion) {
    threads::set_count(1).unwrap();
    let pixels = support::clutter(400, 300, 1);
    let image = ImageView::new(&pixels, 400, 300, Layout::Gray).unwrap();
    criterion.bench_function("hessian-laplace", |bencher| bencher.iter(|| hessian_laplace(image)));
    criterion.bench_function("kadir-brady", |bencher| bencher.iter(|| kadir_brady(image)));
    let frame = |i: u32| Frame {
        point: [50.0 + 3.0 * f64::from(i), 150.0],
        matrix: [[2.0, 1.0], [-1.0, 2.0]],
    };
    let matches: Vec<_> = (0..100).map(|i| Match { frames: [frame(i); 2], ratio: 0.9 }).collect();
    let never = [Stage { weights: [0.0; STATISTICS], reject: -1.0, accept: 1.0 }; 4];
    criterion.bench_function("grow 100 matches for 1000 steps", |bencher| {
        bencher.iter(|| verify([image; 2], &matches, &never, false, &Deadline::default()))
    });
    let (columns, rows): (_, Vec<u32>) = (support::clutter(100_000, 50, 1), (0..100_000).collect());
    let weights = vec![1e-5; rows.len()];
    criterion.bench_function("histograms of 100000x50", |bencher| {
        bencher.iter(|| column_histograms(&columns, rows.len(), &rows, &weights))
    });
}

criterion_group!(benches, kernels);
criterion_main!(benches);
