//! Small inputs that ask for vast memory or time, and arguments at the ends of their ranges.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use waldvision::boost::{Draw, Search, Window, column_histograms};
use waldvision::cascade::{self, Hit};
use waldvision::geometry::{self, Matches};
use waldvision::image::planes::Family;
use waldvision::image::{ImageView, Layout, Pose, Raster, render};
use waldvision::search::{Curves, Map, Video};
use waldvision::structured::{Vector, WorkingSet, intersection_kernel};
use waldvision::track::Tracker;
use waldvision::words::{Descriptors, Sampling};
use waldvision::{Deadline, Rect, Result, detect, keypoints, proposals, ransac};

use crate::support::{HAAR, bytes, own_settings, random_model};

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let message = result.err().expect("it was accepted").to_string();
    assert!(message.contains(cause), "{message}");
}

fn gray(pixels: &[u8], width: usize) -> ImageView<'_> {
    ImageView::new(pixels, width, pixels.len() / width, Layout::Gray).unwrap()
}

/// One stump, which compares its feature with 0, on a window of 4x4 pixels.
fn stump(threshold: f32, leaves: &str, rects: &str) -> cascade::Cascade {
    let xml = format!(
        "<opencv_storage><c><stageType>BOOST</stageType><featureType>HAAR</featureType>
        <width>4</width><height>4</height><featureParams><maxCatCount>0</maxCatCount></featureParams>
        <stages><_><stageThreshold>{threshold}</stageThreshold><weakClassifiers><_>
        <internalNodes>0 -1 0 0</internalNodes><leafValues>{leaves}</leafValues>
        </_></weakClassifiers></_></stages>
        <features><_><rects>{rects}</rects></_></features></c></opencv_storage>"
    );
    cascade::Cascade::from_xml(xml.as_bytes()).unwrap()
}

/// This and the next take about 2 GB each, so they do not run together.
#[test]
fn a_model_that_enlarges_and_rejects_nothing_is_stopped() {
    let _alone = own_settings();
    let mut header = random_model(&mut Pcg64Mcg::seed_from_u64(0), 0).header().clone();
    (header.color, header.scale_step) = (false, 1.01);
    let class = &mut header.classes[0];
    (class.window, class.object, class.min_size) = ([8; 2], [8.0; 2], 1.0);
    let model = detect::Model::new(header, vec![Default::default()]).unwrap();
    // That is 800 million windows.
    let found = model.detect(gray(&vec![0; 1000 * 1000], 1000), &Default::default());
    assert_refused(found, "windows pass every stage");
}

#[test]
fn a_cascade_that_rejects_nothing_is_stopped() {
    let _alone = own_settings();
    let pixels = bytes(&mut Pcg64Mcg::seed_from_u64(0), 1000 * 1000);
    let options = cascade::Options { scale_factor: 1.0001, ..Default::default() };
    let found = stump(-1.0, "0 0", "").detect(gray(&pixels, 1000), &options, &Deadline::default());
    assert_refused(found, "windows pass every stage");
}

/// A fractional weight gets every window past the filter. Quadratic work would take minutes.
#[test]
fn long_rows_of_doubtful_windows_take_linear_time() {
    let pixels = [0, 255].repeat(30_000 * 24);
    let (cascade, start) = (stump(0.5, "1 0", "<_>0 0 4 4 0.5</_>"), Instant::now());
    let options = cascade::Options { max_size: [4; 2], ..Default::default() };
    let found = cascade.detect(gray(&pixels, 60_000), &options, &Deadline::default()).unwrap();
    assert!(found.hits.is_empty() && found.windows > 300_000);
    assert!(start.elapsed() < Duration::from_secs(30));
}

#[test]
fn tall_crowds_are_grouped_in_linear_time() {
    let hit = |i: i64| Hit { rect: [i % 2, i / 2, 10, 10], count: 1, weight: 0.0 };
    let start = Instant::now();
    let groups = cascade::group((0..600_000).map(hit).collect(), 3, 0.2);
    assert_eq!(groups.iter().map(|group| group.count).collect::<Vec<_>>(), [600_000]);
    assert!(start.elapsed() < Duration::from_secs(30));
}

#[test]
fn grouping_takes_any_tolerance() {
    let hits =
        [[5, 5, 9, 9], [900, 5, 9, 9]].map(|rect| Hit { rect, count: 1, weight: 0.0 }).repeat(2);
    let count = |eps| cascade::group(hits.clone(), 1, eps).len();
    assert_eq!([f64::NAN, -1e300, 0.0, 1e300].map(count), [0, 0, 2, 1]);
}

#[test]
fn a_vast_cascade_is_refused_unread() {
    let padded = HAAR.to_owned() + &" ".repeat(64 << 20);
    assert_refused(cascade::Cascade::from_xml(padded.as_bytes()), "it is over");
}

#[test]
fn tensors_that_fill_the_address_space_are_refused() {
    let size = usize::MAX / 8;
    let entry = |i: usize| {
        let offsets = [i * size, (i + 1) * size];
        format!(r#""{i}":{{"dtype":"U8","shape":[{size}],"data_offsets":{offsets:?}}}"#)
    };
    let header = format!("{{{}}}", (0..8).map(entry).collect::<Vec<_>>().join(","));
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
    assert_refused(detect::Model::from_bytes(&file), "its tensors need");
}

#[test]
fn products_of_arguments_are_bounded() {
    let (pixels, limit) = (vec![0; 1 << 23], "over the limit");
    let pose = Pose {
        picture: 0,
        mapping: [[0.0; 4]; 2],
        blur: 0.0,
        gain: 1.0,
        offset: 0.0,
        shading: [0.0; 2],
    };
    assert_refused(render(&[gray(&pixels, 1)], &vec![pose; 100_000], [1024; 2]), limit);
    assert_refused(column_histograms(&pixels, 1, &[], &[]), limit);
    let row = vec![0.0; 1 << 20];
    assert_refused(intersection_kernel(&row, &row, 1), limit);
    assert_refused(WorkingSet::new(usize::MAX, 1.0, &[], 0), limit);
    assert_refused(Curves::new(Map::new(&[], 0, (1 << 31) - 1).unwrap()), limit);
    assert_refused(Video::new::<f32>(&[], [usize::MAX, 0], 1), limit);

    let sampling = Sampling { step: 1, bins: &[200; 16], color: false };
    assert_refused(Descriptors::new(gray(&pixels, 2048), sampling).unwrap().to_vec(), limit);
    assert_refused(Descriptors::new(gray(&vec![0; 1 << 28], 1 << 14), sampling), limit);

    let window = Window::new([8, 8], false).unwrap();
    let draw = Draw { patches: &pixels[..window.patch_len()], rows: &vec![0; 1 << 20] };
    let search = Search {
        window,
        families: &[Family::Intensity],
        candidates: 1 << 16,
        refinements: 0,
        seed: 0,
    };
    assert_refused(search.best_fern(draw, draw), limit);
}

#[test]
fn scores_do_not_depend_on_how_boxes_are_batched() {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let model = random_model(&mut random, 20);
    let mut header = model.header().clone();
    header.classes[0].window = [128; 2];
    let model = detect::Model::new(header, model.cascades().to_vec()).unwrap();
    let pixels = bytes(&mut random, 200 * 200);
    let boxes = [60.0, 80.0, 100.0].map(|at| Rect::around([at + 50.0; 2], [20.0; 2]));
    let score = |boxes: &[Rect]| model.score(gray(&pixels, 200), boxes, 0).unwrap();
    assert_ne!(score(&boxes[..1]), score(&boxes[1..2]));
    assert_eq!(score(&boxes.repeat(1000)), score(&boxes).repeat(1000));
}

#[test]
fn any_number_of_sweeps_may_be_asked_for() {
    let mut set = WorkingSet::new(1, 10.0, &[], 0).unwrap();
    for block in 0..2 {
        set.add(block, 1.0, Vector::new(None, &[2.0], 1).unwrap());
    }
    set.solve(1e-9, 1 << (usize::BITS - 1), &Deadline::default());
    assert_eq!(set.weights(), [0.5]);
}

#[test]
fn the_thinnest_images_give_results_inside_them() {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    for [width, height] in [[1, 1], [1, 70], [70, 1], [2, 2], [3, 45], [45, 3]] {
        let pixels = bytes(&mut random, width * height * 3);
        let image = ImageView::new(&pixels, width, height, Layout::Rgb).unwrap();
        let boxes = proposals::selective_search(image, proposals::Mode::Quality, 0);
        assert!(boxes.contains(&[0, 0, width as u32, height as u32]));
        assert_eq!(keypoints::kadir_brady(image), []);
        for region in keypoints::hessian_laplace(image).unwrap() {
            assert!(region.centre[0] < width as f32 && region.centre[1] < height as f32);
        }
        let sampling = Sampling { step: 3, bins: &[1, 256], color: true };
        let values = Descriptors::new(image, sampling).unwrap().to_vec().unwrap();
        assert!(!values.is_empty() && values.iter().all(|value| value.is_finite()));
        for sigma in [f32::NAN, -1.0, f32::INFINITY] {
            assert_eq!(Raster::channels(image)[0].blurred(sigma).height(), height);
        }
        let whole = Rect::from([0.0, 0.0, width as f64, height as f64]);
        match Tracker::new(image, whole, 0) {
            Ok(mut tracker) => {
                assert!(Tracker::update(&mut [&mut tracker], image).unwrap()[0].rect.area() > 0.0)
            }
            Err(_) => assert!(whole.size() < 2.0),
        }
    }
}

#[test]
fn extreme_options_are_refused_or_give_finite_boxes() {
    let extremes = [
        f64::NAN,
        f64::NEG_INFINITY,
        -1.0,
        0.0,
        1e-300,
        0.5,
        9.0,
        16.0,
        1e300,
        f64::MAX,
        f64::INFINITY,
    ];
    let (mut random, mut found) = (Pcg64Mcg::seed_from_u64(0), 0);
    let (model, pixels) = (random_model(&mut random, 3), bytes(&mut random, 40 * 40));
    for _ in 0..2000 {
        let [a, b, c, d, e, left, top, right, bottom] =
            [(); 9].map(|()| extremes[random.random_range(0..extremes.len())]);
        let [min_size, max_size, scale_step, threshold, miss_rate] =
            [a, b, c, d, e].map(|value| random.random_bool(0.3).then_some(value));
        let rect = Rect { left, top, right, bottom };
        let (region, group, clip) =
            (random.random_bool(0.3).then_some(rect), random.random(), random.random());
        let options = detect::Options {
            min_size,
            max_size,
            region,
            scale_step,
            threshold,
            miss_rate,
            group,
            clip,
        };
        let objects = model.detect(gray(&pixels, 40), &options).unwrap_or_default().objects;
        assert!(objects.iter().all(|one| one.rect.area().is_finite()), "{options:?}");
        found += usize::from(!objects.is_empty());
        let scores = model.score(gray(&pixels, 40), &[rect], 0).unwrap_or_default();
        assert!(scores.iter().all(|score| score.is_finite()), "{rect:?}");
    }
    assert!(found > 100, "{found}");
}

#[test]
fn extreme_matches_give_a_verdict_on_each() {
    use geometry::Model::*;
    let extremes = [0.0, 1.0, 5e-324, 1e-150, 1e30, -1e30, 1e200, f64::MAX, f64::MIN];
    let (mut random, mut accepted) = (Pcg64Mcg::seed_from_u64(0), 0);
    let camera = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    for model in [Similarity, Affine, Homography, Fundamental, Essential([camera; 2])].repeat(100) {
        let [scale, stray, threshold] =
            [(); 3].map(|()| extremes[random.random_range(0..extremes.len())]);
        let count = random.random_range(0..40);
        let first: Vec<_> =
            (0..count).map(|_| [(); 2].map(|()| scale * random.random::<f64>())).collect();
        let second: Vec<_> = first
            .iter()
            .map(|&[x, y]| [y, if random.random_bool(0.2) { stray } else { x }])
            .collect();
        let matches = Matches { first: &first, second: &second, distances: None };
        let options = ransac::Options { max_iterations: 200, ..ransac::Options::new(threshold) };
        if let Ok(fit) = geometry::fit(model, matches, &options, &Deadline::default()) {
            assert_eq!(fit.inliers.len(), count);
            assert!(fit.matrix.is_some() || !fit.inliers.contains(&true));
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}
