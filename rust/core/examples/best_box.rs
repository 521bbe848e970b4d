//! Finds the two boxes with the largest sums in a noisy map, and proves that none is better.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use waldvision::Deadline;
use waldvision::search::{Map, Options, best_sums};

const WIDTH: usize = 500;
const HEIGHT: usize = 375;

fn main() -> waldvision::Result<()> {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut weights: Vec<f32> =
        (0..WIDTH * HEIGHT).map(|_| random.random_range(-1.5..0.5)).collect();
    for [left, top, right, bottom] in [[40, 60, 160, 150], [330, 240, 400, 320]] {
        for row in weights.chunks_mut(WIDTH).take(bottom).skip(top) {
            row[left..right].iter_mut().for_each(|weight| *weight += 1.0);
        }
    }

    let options = Options { count: 2, ..Options::default() };
    for found in best_sums(Map::new(&weights, WIDTH, HEIGHT)?, &options, &Deadline::default())? {
        if let Some(window) = found.window {
            println!("{window:?} scores {:.1}: {:?}", found.score, found.stop);
        }
    }
    Ok(())
}
