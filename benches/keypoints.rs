//! The exact keypoint detectors, and the weak-learner search for tables.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use waldvision::boost::column_histograms;
use waldvision::image::{ImageView, Layout};
use waldvision::keypoints::{hessian_laplace, kadir_brady};
use waldvision::threads;

fn kernels(criterion: &mut Criterion) {
    threads::set_count(1).unwrap();
    let pixels = support::clutter(400, 300, 1);
    let image = ImageView::new(&pixels, 400, 300, Layout::Gray).unwrap();
    criterion.bench_function("hessian-laplace", |bencher| bencher.iter(|| hessian_laplace(image)));
    criterion.bench_function("kadir-brady", |bencher| bencher.iter(|| kadir_brady(image)));
    let (columns, rows): (_, Vec<u32>) = (support::clutter(100_000, 50, 1), (0..100_000).collect());
    let weights = vec![1e-5; rows.len()];
    criterion.bench_function("histograms of 100000x50", |bencher| {
        bencher.iter(|| column_histograms(&columns, rows.len(), &rows, &weights))
    });
}

criterion_group!(benches, kernels);
criterion_main!(benches);
