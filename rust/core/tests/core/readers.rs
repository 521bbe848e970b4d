//! Seeded damage to both kinds of file. `rust/fuzz` does the same for longer, guided by coverage.

use std::ops::Range;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use waldvision::detect::Model;

use crate::exercise::{cascade_xml, model_file, seal};
use crate::support::CASCADES;

const CONTENTS: &[u8] = include_bytes!("../seeds/model_contents/two-classes.bin");
const NUMBERS: &str = "0 -0.0 1 -1 2 3 8 0.5 1.01 16 64 65 128 1024 1e-45 1e-320 32768 2147483648 \
    -2147483649 18446744073709551615 3e38 -3e38 1e308";

fn numbers_in(text: &[u8]) -> Vec<Range<usize>> {
    let is_numeric = |byte: &u8| b"-.0123456789".contains(byte);
    let (mut end, mut found) = (0, Vec::new());
    for run in text.chunk_by(|a, b| is_numeric(a) == is_numeric(b)) {
        end += run.len();
        found.extend(is_numeric(&run[0]).then_some(end - run.len()..end));
    }
    found
}

fn mutate(random: &mut Pcg64Mcg, original: &[u8]) -> Vec<u8> {
    let (mut bytes, extremes): (_, Vec<_>) =
        (original.to_vec(), NUMBERS.split_whitespace().collect());
    for _ in 0..random.random_range(1..=3) {
        let start = random.random_range(0..bytes.len());
        let span = start..bytes.len().min(start + random.random_range(1..80));
        match random.random_range(0..8) {
            0 => drop(bytes.drain(span)),
            1 => drop(bytes.splice(start..start, bytes[span].to_vec())),
            2 | 3 => bytes[start] = random.random::<u8>() >> random.random_range(0..8),
            // Most other changes only break the syntax.
            _ => {
                let number = numbers_in(&bytes).choose(random).unwrap().clone();
                bytes.splice(number, extremes.choose(random).unwrap().bytes());
            }
        }
    }
    bytes
}

/// How many of 2,000 damaged copies are still accepted.
fn accepted(original: &[u8], read: impl Fn(&[u8]) -> bool) -> usize {
    assert!(read(original));
    let mut random = Pcg64Mcg::seed_from_u64(0);
    (0..2000).filter(|_| read(&mutate(&mut random, original))).count()
}

#[test]
fn damaged_model_files_are_refused_or_unchanged() {
    let original = seal(CONTENTS).unwrap();
    let count = accepted(&original, |file| {
        let loaded = model_file(file);
        if loaded {
            assert_eq!(
                Model::from_bytes(file).unwrap().to_bytes(),
                Model::from_bytes(&original).unwrap().to_bytes()
            );
        }
        loaded
    });
    assert!(count < 200, "{count}");
}

#[test]
fn models_forged_behind_the_checksum_are_refused_or_scan() {
    let count = accepted(CONTENTS, |contents| seal(contents).is_some_and(|file| model_file(&file)));
    assert!((100..1500).contains(&count), "{count}");
}

#[test]
fn damaged_cascades_are_refused_or_scan() {
    for xml in CASCADES {
        let count = accepted(xml.as_bytes(), cascade_xml);
        assert!((100..1500).contains(&count), "{count}");
    }
}
