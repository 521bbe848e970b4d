//! Detection and the hot loops of its training, on one thread unless the name says otherwise.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use support::clutter;
use waldvision::boost::{Draw, Search, Table, Window};
use waldvision::detect::{Background, Mining, Model, Options, Variant};
use waldvision::image::planes::Family;
use waldvision::image::{ImageView, Integral, Layout, Pose, Pyramid, render};
use waldvision::{simd, threads};

const FAMILIES: &[Family] = &[Family::Intensity, Family::Gradient];

fn face() -> Model {
    Model::from_bytes(include_bytes!("../python/waldvision/models/face.safetensors")).unwrap()
}

fn detection(c: &mut Criterion) {
    let (model, options, pixels) = (face(), Options::default(), clutter(3840, 2160, 1));
    let large = ImageView::new(&pixels, 3840, 2160, Layout::Gray).unwrap();
    let frame = large.crop([0, 0, 640, 480]).unwrap();
    threads::set_count(1).unwrap();
    for level in simd::available_levels() {
        simd::cap_level(level).unwrap();
        c.bench_function(&format!("detect/vga/{level}"), |b| {
            b.iter(|| model.detect(frame, &options))
        });
    }
    for count in [2, 1] {
        threads::set_count(count).unwrap();
        c.bench_function(&format!("detect/4k/{count} threads"), |b| {
            b.iter(|| model.detect(large, &options))
        });
        c.bench_function(&format!("detect/batch of 16/{count} threads"), |b| {
            b.iter(|| model.detect_batch(&[frame; 16], &options))
        });
    }
}

fn grouping(c: &mut Criterion) {
    // With no stages every window survives, so this times packing, box regression and grouping.
    let face = face();
    let mut cascade = face.cascades()[0].clone();
    (cascade.ferns, cascade.outputs, cascade.reject) = Default::default();
    let model = Model::new(face.header().clone(), vec![cascade]).unwrap();
    let pixels = clutter(160, 120, 1);
    let image = ImageView::new(&pixels, 160, 120, Layout::Gray).unwrap();
    c.bench_function("regress and group/160x120", |b| {
        b.iter(|| model.detect(image, &Options::default()))
    });
}

fn images(c: &mut Criterion) {
    let pixels = clutter(640, 480, 3);
    let image = ImageView::new(&pixels, 640, 480, Layout::Rgb).unwrap();
    c.bench_function("octaves/rgb to grey", |b| b.iter(|| Pyramid::new(image, false, 16.0)));
    c.bench_function("octaves/with chroma", |b| b.iter(|| Pyramid::new(image, true, 16.0)));
    c.bench_function("integral/vga", |b| {
        b.iter(|| Integral::new(&pixels[..640 * 480], 640, 1, |value| value))
    });
}

fn training(c: &mut Criterion) {
    threads::set_count(1).unwrap();
    let (model, pixels) = (face(), clutter(640, 480, 1));
    let image = ImageView::new(&pixels, 640, 480, Layout::Gray).unwrap();
    let pose = |index: usize| Pose {
        picture: 0,
        mapping: [[(index % 600) as f32, 16.0, 1.0, 0.0], [(index / 20) as f32, -1.0, 16.0, 0.0]],
        blur: 0.2,
        gain: 1.1,
        offset: 0.0,
        shading: [0.0; 2],
    };
    let poses: Vec<_> = (0..8192).map(pose).collect();
    let crops = || render(&[image], &poses, [24, 24]).unwrap();
    c.bench_function("render/8192 crops", |b| b.iter(crops));

    let window = Window::new([24, 24], false).unwrap();
    let patches = window.patches(&crops(), Layout::Gray).unwrap();
    let rows: Vec<_> = (0..8192).collect();
    let [positives, negatives] =
        [&rows[..4096], &rows[4096..]].map(|rows| Draw { patches: &patches, rows });
    let search = Search { window, families: FAMILIES, candidates: 2048, refinements: 1, seed: 0 };
    c.bench_function("fern search/8192 samples", |b| {
        b.iter(|| search.best_fern(positives, negatives))
    });
    let tabulate = || Table::new(window, FAMILIES, &patches).unwrap();
    c.bench_function("table/build", |b| b.iter(tabulate));
    let (table, fern) = (tabulate(), model.cascades()[0].ferns[0]);
    c.bench_function("table/one fern", |b| b.iter(|| table.leaves(&fern)));
    c.bench_function("classify/8192 patches", |b| b.iter(|| model.classify(&patches, 0, None)));

    let variant = Variant {
        transpose: true,
        flip: [true, false],
        sizes: [24.0, 480.0],
        stretch: 1.1,
        gamma: 0.9,
        gain: 1.0,
        seed: 0,
    };
    let backgrounds = [Background { image, objects: vec![], ignored: vec![], variant }];
    let mining = Mining { keep: 1.0, limit: 1000, overlap: 0.3 };
    c.bench_function("mine/vga", |b| b.iter(|| model.mine(&backgrounds, mining)));
}

criterion_group!(benches, detection, grouping, images, training);
criterion_main!(benches);
