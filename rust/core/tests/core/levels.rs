//! Every vector level of this processor against the scalar one.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use waldvision::geometry::{self, Matches, Status};
use waldvision::image::{ImageView, Layout};
use waldvision::search::{self, Map, Sum};
use waldvision::{Deadline, cascade, detect, ransac, simd};

use crate::support::{CASCADES, bytes, own_settings, random_model};

/// The scalar result, and that of each vector level with its name.
fn at_each_level<T>(run: impl Fn() -> T) -> (T, Vec<(&'static str, T)>) {
    let _settings = own_settings();
    let mut results = simd::available_levels().into_iter().map(|level| {
        simd::cap_level(level).unwrap();
        assert_eq!(simd::level_name(), level);
        (level, run())
    });
    let (name, scalar) = results.next().unwrap();
    assert_eq!(name, "scalar");
    (scalar, results.collect())
}

fn same_at_each_level<T: PartialEq>(run: impl Fn() -> T) -> T {
    let (scalar, others) = at_each_level(run);
    for (level, result) in others {
        assert!(result == scalar, "{level} differs from the scalar level");
    }
    scalar
}

/// Without this, the other tests could pass by comparing nothing.
#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn there_is_a_vector_level() {
    let levels = simd::available_levels();
    println!("{levels:?}");
    assert!(levels.contains(&if cfg!(target_arch = "aarch64") { "neon" } else { "sse4.2" }));
}

#[test]
fn detector_scan() {
    let (mut random, mut found) = (Pcg64Mcg::seed_from_u64(0), [0; 3]);
    // The longest model takes both passes of the sieve, and the widest image two tiles across.
    let cases =
        [(5, 760, 45, Layout::Gray), (70, 131, 97, Layout::Bgra), (600, 90, 75, Layout::Rgb)];
    for ((stages, width, height, layout), found) in cases.into_iter().zip(&mut found) {
        let model = random_model(&mut random, stages);
        let pixels = bytes(&mut random, width * height * layout.bytes());
        let image = ImageView::new(&pixels, width, height, layout).unwrap();
        let min_size = Some(0.8 * model.header().classes[0].min_size);
        let options = detect::Options { group: false, min_size, ..Default::default() };
        let all = same_at_each_level(|| model.detect(image, &options).unwrap());
        *found = all.objects.len();
        assert!(*found < all.work.windows as usize);
    }
    assert!(found.iter().all(|&count| count > 100), "{found:?}");
}

#[test]
fn cascade_scan() {
    let mut pixels = bytes(&mut Pcg64Mcg::seed_from_u64(1), 157 * 90 * 3);
    // Flat windows leave gaps among the lanes.
    pixels.chunks_mut(157 * 3).take(40).for_each(|row| row[90..240].fill(200));
    let image = ImageView::new(&pixels, 157, 90, Layout::Bgr).unwrap();
    let options = cascade::Options { scale_factor: 1.3, min_neighbors: 0, ..Default::default() };
    for xml in CASCADES {
        let cascade = cascade::Cascade::from_xml(xml.as_bytes()).unwrap();
        let (hits, windows) = same_at_each_level(|| {
            let found = cascade.detect(image, &options, &Deadline::default()).unwrap();
            (found.hits, found.windows as usize)
        });
        assert!((50..windows * 3 / 4).contains(&hits.len()), "{} of {windows}", hits.len());
    }
}

/// Fused multiply-add rounds differently, so the matrices are close and not equal.
#[test]
fn ransac_of_each_model() {
    use geometry::Model::*;
    let camera = [[500.0, 0.0, 0.0], [0.0, 500.0, 0.0], [0.0, 0.0, 1.0]];
    let mut random = Pcg64Mcg::seed_from_u64(2);
    for model in [Similarity, Affine, Homography, Fundamental, Essential([camera; 2])] {
        let (mut first, mut second) = (Vec::new(), Vec::new());
        let is_right = |index: usize| index % 5 < 3;
        for index in 0..203 {
            let [x, y] = [(); 2].map(|()| random.random_range(-250.0..250.0));
            let parallax = match model {
                Fundamental | Essential(_) => random.random_range(20.0..120.0),
                _ => 30.0,
            };
            // Wrong matches lie far from their epipolar lines, so no verdict is near the threshold.
            let miss = if is_right(index) {
                0.0
            } else {
                random.random_range(20.0..200.0) * [1.0, -1.0][index % 2]
            };
            let [u, v] = [x + parallax, y + miss].map(|at| at + random.random_range(-0.1..0.1));
            first.push([x, y]);
            second.push([0.96 * u - 0.28 * v, 0.28 * u + 0.96 * v]);
        }
        let matches = Matches { first: &first, second: &second, distances: None };
        let options = ransac::Options::new(1.0);
        let (scalar, others) = at_each_level(|| {
            geometry::fit(model, matches, &options, &Deadline::default()).unwrap()
        });
        assert_eq!(scalar.status, Status::Found, "{model:?}");
        assert!(scalar.inliers.iter().copied().eq((0..203).map(is_right)), "{model:?}");
        for (level, fit) in others {
            assert_eq!((fit.status, &fit.inliers), (scalar.status, &scalar.inliers), "{level}");
            let [a, b] = [&scalar, &fit].map(|fit| fit.matrix.unwrap().concat());
            // Epipolar matrices have no sign.
            let distance =
                |sign: f64| a.iter().zip(&b).map(|(a, b)| (a - sign * b).abs()).sum::<f64>();
            assert!(distance(1.0).min(distance(-1.0)) < 1e-3, "{model:?} at {level}: {a:?} {b:?}");
        }
    }
}

#[test]
fn row_search() {
    let (mut random, never) = (Pcg64Mcg::seed_from_u64(3), Deadline::default());
    let options = search::Options { count: 2, ..Default::default() };
    for (width, height) in [(2, 1), (7, 9), (33, 17), (20, 70), (101, 66)] {
        // Whole weights make every sum exact.
        let weights: Vec<f32> =
            (0..width * height).map(|_| random.random_range(-1100i16..1000).into()).collect();
        let map = Map::new(&weights, width, height).unwrap();
        let found = same_at_each_level(|| search::best_sums(map, &options, &never).unwrap());
        let other_way =
            search::best_boxes(&Sum::new(map).unwrap(), &Default::default(), &never).unwrap();
        assert_eq!(found[0].score, other_way[0].score);
    }
}
