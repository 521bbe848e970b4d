//! Selective Search and the tracker.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use waldvision::image::{ImageView, Layout};
use waldvision::proposals::{Mode, selective_search};
use waldvision::threads;
use waldvision::track::Tracker;

fn whole_calls(criterion: &mut Criterion) {
    threads::set_count(1).unwrap();
    let pixels = support::clutter(400, 300, 3);
    let image = ImageView::new(&pixels, 400, 300, Layout::Rgb).unwrap();
    for mode in [Mode::Fast, Mode::Quality] {
        criterion.bench_function(&format!("selective search/{mode:?}"), |bencher| {
            bencher.iter(|| selective_search(image, mode, 0))
        });
    }
    let mut tracker = Tracker::new(image, [100.0, 100.0, 160.0, 180.0].into(), 0).unwrap();
    criterion.bench_function("track one frame", |bencher| {
        bencher.iter(|| Tracker::update(&mut [&mut tracker], image))
    });
}

criterion_group!(benches, whole_calls);
criterion_main!(benches);
