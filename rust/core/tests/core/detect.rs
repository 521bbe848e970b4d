//! Random models, strides, and tables forged at random.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use waldvision::boost::{Draw, Search, Table, Window};
use waldvision::detect::{Cascade, Model, Options};
use waldvision::image::planes::Family;
use waldvision::image::{ImageView, Integral, Layout};
use waldvision::{simd, threads};

use crate::support::{bytes, own_settings, random_model};

#[test]
fn result_ignores_stride_vector_level_and_thread_count() {
    let _settings = own_settings();
    let (mut random, mut found) = (Pcg64Mcg::seed_from_u64(0), 0);
    for layout in [Layout::Gray, Layout::Rgb, Layout::Bgra].repeat(8) {
        let model = random_model(&mut random, 60);
        let [width, height, gap] = [(); 3].map(|()| random.random_range(1..110));
        let row = width * layout.bytes();
        let padded = bytes(&mut random, (row + gap) * height - gap);
        let packed: Vec<_> =
            padded.chunks(row + gap).flat_map(|all| &all[..row]).copied().collect();
        let packed = ImageView::new(&packed, width, height, layout).unwrap();
        let padded = ImageView::with_stride(&padded, width, height, row + gap, layout).unwrap();
        let expected = model.detect(packed, &Options::default()).unwrap();
        for (index, level) in simd::available_levels().into_iter().enumerate() {
            simd::cap_level(level).unwrap();
            threads::set_count(index + 1).unwrap();
            assert_eq!(model.detect(padded, &Options::default()).unwrap(), expected);
        }
        found += expected.objects.len();
    }
    assert!(found > 100);
}

#[test]
fn forged_tables_are_refused_or_scan_without_a_panic() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let (pixels, mut verdicts) = (bytes(&mut random, 50 * 45 * 3), [0; 2]);
    let image = ImageView::new(&pixels, 50, 45, Layout::Rgb).unwrap();
    for _ in 0..400 {
        let model = random_model(&mut random, 3);
        let mut tables = model.cascades()[0].to_tables();
        for table in &mut tables {
            let place = random.random_range(0..table.len());
            table[place] = random.random::<u8>() >> random.random_range(0..8);
        }
        let cascade = Cascade::from_tables(tables.each_ref().map(Vec::as_slice)).unwrap();
        let forged = Model::new(model.header().clone(), vec![cascade]);
        verdicts[usize::from(forged.is_ok())] += 1;
        if let Ok(model) = forged {
            let objects = model.detect(image, &Options::default()).unwrap().objects;
            assert!(objects.iter().all(|found| found.rect.left >= 0.0 && found.rect.right <= 50.0));
        }
    }
    assert!(verdicts.iter().all(|&count| count > 50), "{verdicts:?}");
}

#[test]
fn a_model_survives_its_file() {
    let model = random_model(&mut Pcg64Mcg::seed_from_u64(2), 20);
    let again = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!((again.header(), again.cascades()), (model.header(), model.cascades()));
}

#[test]
fn views_must_fit_their_bytes() {
    assert!(ImageView::with_stride(&[0; 14], 4, 2, 10, Layout::Gray).is_ok());
    assert!(ImageView::with_stride(&[0; 13], 4, 2, 10, Layout::Gray).is_err());
    assert!(ImageView::with_stride(&[0; 99], 4, 2, usize::MAX, Layout::Gray).is_err());
    assert!(ImageView::new(&[0; 99], usize::MAX, 2, Layout::Rgb).is_err());
}

#[test]
fn integral_sums_equal_brute_force() {
    let (width, lanes) = (13, 3);
    let values = bytes(&mut Pcg64Mcg::seed_from_u64(3), width * 9 * lanes);
    let integral = Integral::new(&values, width, lanes, |value| value * value);
    let brute = |start: usize| {
        let places = (2..7).flat_map(|y| (0..4).map(move |x| (y * width + x) * lanes + start));
        places.map(|place| u32::from(values[place]).pow(2)).sum::<u32>()
    };
    assert!(integral.rectangles(2, [4, 5]).eq((0..(width - 3) * lanes).map(brute)));
}

#[test]
fn the_search_finds_a_planted_difference() {
    let window = Window::new([12, 12], false).unwrap();
    let mut crops = bytes(&mut Pcg64Mcg::seed_from_u64(4), 600 * 144);
    for (index, crop) in crops.chunks_mut(144).enumerate() {
        for place in [52, 53, 64, 65] {
            crop[place] = if index < 300 { 250 } else { 5 };
        }
    }
    let patches = window.patches(&crops, Layout::Gray).unwrap();
    let rows: Vec<_> = (0..600).collect();
    let [positives, negatives] =
        [&rows[..300], &rows[300..]].map(|rows| Draw { patches: &patches, rows });
    let families = &[Family::Intensity];
    let search = Search { window, families, candidates: 1000, refinements: 2, seed: 0 };
    let fern = search.best_fern(positives, negatives).unwrap();
    let leaves = Table::new(window, families, &patches).unwrap().leaves(&fern).unwrap();
    assert!(leaves[..300].iter().all(|leaf| !leaves[300..].contains(leaf)));
}
