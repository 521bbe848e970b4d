//! The structured SVM's quadratic program, kernels, superpixels and cuts.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use waldvision::image::{ImageView, Layout, Raster};
use waldvision::search::{Additive, Curves, Map, Options, best_boxes};
use waldvision::segment::{Network, PixelGraph, separators};
use waldvision::structured::{Vector, WorkingSet, intersection_kernel, solve_with_gram};
use waldvision::words::Words;
use waldvision::{Deadline, threads};

fn programs(criterion: &mut Criterion) {
    threads::set_count(1).unwrap();
    let (count, size, never) = (500, 1024, Deadline::default());
    let planes: Vec<f64> = support::clutter(size, count, 1)
        .iter()
        .map(|&value| f64::from(value) / 1000.0 - 0.12)
        .collect();
    criterion.bench_function("working set/20 sweeps", |bencher| {
        bencher.iter(|| {
            let mut set = WorkingSet::new(size, 1.0, &[], 0).unwrap();
            for (index, plane) in planes.chunks(size).enumerate() {
                set.add(
                    index / 4,
                    1.0 + index as f64 / 1e3,
                    Vector::new(None, plane, size).unwrap(),
                );
            }
            set.solve(0.0, 20, &never)
        })
    });
    let counts: Vec<f32> = planes.iter().map(|value| value.abs() as f32).collect();
    criterion.bench_function("kernel/intersection", |bencher| {
        bencher.iter(|| intersection_kernel(&counts, &counts, size))
    });
    let gram: Vec<f64> =
        intersection_kernel(&counts, &counts, size).unwrap().into_iter().map(f64::from).collect();
    let blocks: Vec<u32> = (0..count as u32).map(|index| index / 4).collect();
    criterion.bench_function("kernel/solve", |bencher| {
        bencher.iter(|| {
            solve_with_gram(
                &gram,
                &vec![1.0; count],
                &blocks,
                &mut vec![0.0; count],
                1.0,
                1e-3,
                &never,
            )
        })
    });
    let rows: Vec<_> = (0..15_000).map(|i| [i % 25, i / 25 % 20, i * 7919 % 1021]).collect();
    let words = Words::new([25, 20], &rows).unwrap();
    let curves = Curves::new(Map::new(&planes[..16 * size], 16, size).unwrap()).unwrap();
    criterion.bench_function("kernel/search", |bencher| {
        bencher.iter(|| {
            best_boxes(&Additive::new(&words, &curves).unwrap(), &Options::default(), &never)
        })
    });
}

fn segments(criterion: &mut Criterion) {
    let pixels = support::clutter(400, 300, 3);
    let channels = Raster::channels(ImageView::new(&pixels, 400, 300, Layout::Rgb).unwrap());
    let graph = || {
        PixelGraph::new(&channels.iter().map(|channel| channel.blurred(0.8)).collect::<Vec<_>>())
    };
    criterion.bench_function("felzenszwalb/sort", |bencher| bencher.iter(graph));
    let graph = graph();
    criterion
        .bench_function("felzenszwalb/join", |bencher| bencher.iter(|| graph.segments(100.0, 100)));

    let costs: Vec<f64> =
        support::clutter(30, 30, 1).iter().map(|&value| f64::from(value) - 130.0).collect();
    let edges: Vec<_> = (0..870).flat_map(|node| [[node, node + 1], [node, node + 30]]).collect();
    let (weights, shares) = (vec![5.0; edges.len()], vec![0.01; 900]);
    criterion.bench_function("cut/labelling", |bencher| {
        bencher.iter(|| Network::best_labelling(&costs, &edges, &weights))
    });
    criterion.bench_function("cut/separators", |bencher| {
        bencher.iter(|| separators(&shares, &edges, [100, 800], 1.0))
    });
}

criterion_group!(benches, programs, segments);
criterion_main!(benches);
