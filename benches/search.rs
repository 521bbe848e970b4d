//! Subwindow search, and the way from pixels to words.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use waldvision::image::{ImageView, Layout};
use waldvision::search::{
    Budget, Histogram, Map, Measure, Options, Pyramid, Query, Sum, Video, VoteMaps, Voter,
    WithLoss, best_boxes, best_sums, retrieve,
};
use waldvision::words::{Descriptors, Sampling, Vocabulary, Words};
use waldvision::{Deadline, Rect, threads};

const SIZE: [usize; 2] = [400, 300];
const WORDS: usize = 1024;
const SAMPLING: Sampling = Sampling { step: 4, bins: &[4, 8], color: false };

fn noise(count: usize, mean: f64) -> Vec<f64> {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    (0..count).map(|_| mean + random.random_range(-1.0..1.0)).collect()
}

fn sums(criterion: &mut Criterion) {
    threads::set_count(1).unwrap();
    let (options, never, [width, height]) = (Options::default(), Deadline::default(), SIZE);
    let heat: Vec<f64> =
        support::clutter(width, height, 1).iter().map(|&value| f64::from(value) - 130.0).collect();
    for (name, weights) in [("heat map", &heat), ("noise", &noise(width * height, 0.0))] {
        let map = Map::new(weights, width, height).unwrap();
        criterion.bench_function(&format!("sum/{name}"), |bencher| {
            bencher.iter(|| best_sums(map, &options, &never))
        });
    }
    let sum = Sum::new(Map::new(&heat, width, height).unwrap()).unwrap();
    criterion.bench_function("sum/four intervals", |bencher| {
        bencher.iter(|| best_boxes(&sum, &options, &never))
    });
    let with_loss = WithLoss { quality: &sum, truths: &[Rect::from([50.0, 50.0, 200.0, 150.0])] };
    criterion.bench_function("sum/with loss", |bencher| {
        bencher.iter(|| best_boxes(&with_loss, &options, &never))
    });
    let frames = noise(40 * 30 * 100, -0.3);
    criterion.bench_function("video", |bencher| {
        bencher.iter(|| best_boxes(&Video::new(&frames, [40, 30], 100).unwrap(), &options, &never))
    });
}

fn words(criterion: &mut Criterion) {
    let (never, [width, height]) = (Deadline::default(), SIZE);
    let pixels = support::clutter(width, height, 1);
    let image = ImageView::new(&pixels, width, height, Layout::Gray).unwrap();
    let describe = || Descriptors::new(image, SAMPLING).unwrap();
    criterion.bench_function("words/describe", |bencher| bencher.iter(|| describe().to_vec()));
    let (all, dimensions) = (describe().to_vec().unwrap(), describe().dimensions());
    let centres: Vec<f32> =
        all.chunks(dimensions).step_by(13).take(WORDS).flatten().copied().collect();
    let vocabulary = Vocabulary::new(&centres, dimensions).unwrap();
    criterion.bench_function("words/assign", |bencher| bencher.iter(|| vocabulary.assign(&all)));

    let found = describe().words(&vocabulary).unwrap();
    let rows: Vec<_> = (0..).zip(found).map(|(i, word)| [i / 2 % 100, i / 200, word]).collect();
    let words = Words::new([100, 75], &rows).unwrap();
    let steps =
        Options { budget: Budget { steps: 10_000, ..Budget::default() }, ..Options::default() };
    let (levels, weights) = ([1, 2, 3, 4].map(|n| [n, n]), noise(30 * WORDS, 0.0));
    let pyramid = || Pyramid::new(&words, &levels, Map::new(&weights, WORDS, 30).unwrap()).unwrap();
    criterion.bench_function("pyramid/10000 steps", |bencher| {
        bencher.iter(|| best_boxes(&pyramid(), &steps, &never))
    });

    let mut counts = vec![0.0; WORDS];
    rows.iter()
        .filter(|[x, y, _]| *x < 20 && *y < 20)
        .for_each(|row| counts[row[2] as usize] += 1.0);
    for measure in [Measure::Intersection, Measure::ChiSquare] {
        let query = Query::new(&counts, measure, Some(400.0)).unwrap();
        criterion.bench_function(&format!("histogram/{measure:?}"), |bencher| {
            bencher.iter(|| best_boxes(&Histogram::new(&words, &query).unwrap(), &steps, &never))
        });
    }
    let shifted = |by: u32| {
        rows.iter()
            .map(|[x, y, word]| [x / 4, y / 4, (word + by) % WORDS as u32])
            .collect::<Vec<_>>()
    };
    let images: Vec<_> = (0..100).map(|by| Words::new([25, 19], &shifted(by)).unwrap()).collect();
    let (images, query) = (
        images.iter().collect::<Vec<_>>(),
        Query::new(&counts, Measure::Intersection, Some(400.0)).unwrap(),
    );
    criterion.bench_function("retrieval/100 images", |bencher| {
        bencher.iter(|| retrieve(&images, &query, &Options::default(), &never))
    });

    let votes: Vec<_> = noise(WORDS * 64, -0.3).iter().map(|&vote| vote as f32).collect();
    let maps = VoteMaps::new(&votes, [8, 8, 1], [3.0, 3.0, 1.0]).unwrap();
    let voters: Vec<_> = rows
        .iter()
        .step_by(10)
        .map(|&[x, y, word]| Voter { point: [x as f32, y as f32], log_scale: 0.0, word })
        .collect();
    criterion.bench_function("shape model", |bencher| {
        bencher.iter(|| {
            maps.search(
                &voters,
                [100, 75],
                1,
                &[0.8, 1.0, 1.25],
                f64::NEG_INFINITY,
                Budget::default(),
                &never,
            )
        })
    });
}

criterion_group!(benches, sums, words);
criterion_main!(benches);
