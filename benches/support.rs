//! Inputs that the benches share. They are made here, so `cargo bench` needs no data.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// Random blocks of several sizes, fainter the smaller they are, as in a photograph.
pub fn clutter(width: usize, height: usize, channels: usize) -> Vec<u8> {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut pixels = vec![0u8; width * height * channels];
    for (side, range) in [(1, 6), (3, 14), (7, 30), (19, 70), (53, 130)] {
        let across = width / side + 1;
        let count = across * (height / side + 1) * channels;
        let blocks: Vec<u8> = (0..count).map(|_| random.random_range(0..range)).collect();
        for (index, value) in pixels.iter_mut().enumerate() {
            let (x, y) = (index / channels % width, index / channels / width);
            *value += blocks[(y / side * across + x / side) * channels + index % channels];
        }
    }
    pixels
}
