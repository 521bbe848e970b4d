//! Proposes tests: random ones, and variations of good ones.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{LANES, Probe, Test, Window};
use crate::image::planes::{Family, PlaneSet, REACH, ZERO};

pub(super) struct Proposer<'a> {
    window: Window,
    kinds: Vec<Range<u8>>,
    /// One batch of typical samples, from which thresholds are taken.
    examples: &'a [u8],
    random: Pcg64Mcg,
}

pub(super) fn planes_of(families: &[Family]) -> PlaneSet {
    let planes = families.iter().flat_map(|family| family.kinds()).flat_map(Clone::clone);
    PlaneSet::of(planes.chain([ZERO]))
}

impl<'a> Proposer<'a> {
    pub fn new(window: Window, families: &[Family], examples: &'a [u8], seed: u64) -> Self {
        let kinds = families.iter().flat_map(|family| family.kinds()).cloned().collect();
        Self { window, kinds, examples, random: Pcg64Mcg::seed_from_u64(seed) }
    }

    /// The number of places that a plane has across and down.
    fn room(&self, plane: u8) -> [i32; 2] {
        [0, 1].map(|axis| (self.window.cells()[axis] - REACH[usize::from(plane)][axis]) as i32)
    }

    fn anywhere(&mut self, plane: u8) -> Probe {
        let [x, y] = self.room(plane).map(|room| self.random.random_range(0..room) as u8);
        Probe { plane, x, y }
    }

    fn near(&mut self, plane: u8, other: Probe, radius: i32) -> Probe {
        let room = self.room(plane);
        let mut shift = |at: u8, room: i32| {
            (i32::from(at) + self.random.random_range(-radius..=radius)).clamp(0, room - 1) as u8
        };
        Probe { plane, x: shift(other.x, room[0]), y: shift(other.y, room[1]) }
    }

    /// Takes the threshold from a random example, so that it lies where the samples do.
    fn with_threshold(&mut self, a: Probe, b: Probe) -> Test {
        let (grid, lane) = (self.window.batch_grid(), self.random.random_range(0..LANES));
        let [first, second] = [a, b].map(|probe| self.examples[probe.offset(grid) + lane]);
        if first >= second {
            Test { a, b, threshold: first - second }
        } else {
            Test { a: b, b: a, threshold: second - first - 1 }
        }
    }

    pub fn fresh(&mut self) -> Test {
        let kind = self.kinds[self.random.random_range(0..self.kinds.len())].clone();
        let [first, second] = [(); 2].map(|()| self.random.random_range(kind.clone()));
        let a = self.anywhere(first);
        let b = match self.random.random_range(0..16) {
            0 => Probe { plane: ZERO, x: 0, y: 0 },
            1..5 => self.near(second, a, 1),
            5..10 => self.near(second, a, 3),
            _ => self.anywhere(second),
        };
        self.with_threshold(a, b)
    }

    fn nudged(&mut self, probe: Probe) -> Probe {
        let Some(kind) = self.kinds.iter().rfind(|kind| kind.contains(&probe.plane)).cloned()
        else {
            return probe;
        };
        let plane = if self.random.random() { probe.plane } else { self.random.random_range(kind) };
        self.near(plane, probe, 1)
    }

    pub fn variation(&mut self, test: Test) -> Test {
        let Test { a, b, .. } = test;
        let varied = match self.random.random_range(0..4) {
            0 => return self.with_threshold(a, b),
            1 => Test { a: self.nudged(a), ..test },
            2 => Test { b: self.nudged(b), ..test },
            _ => Test { a: self.nudged(a), b: self.nudged(b), ..test },
        };
        if self.random.random() { varied } else { self.with_threshold(varied.a, varied.b) }
    }
}
