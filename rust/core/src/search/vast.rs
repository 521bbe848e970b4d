//! Negative weights that dwarf all others, such as those that forbid a pixel.
//!
//! In one table with the rest, they would round the rest away in every box. So they get tables of
//! their own, in integers, which add exactly nothing to a box that holds none of them.

use super::weights::{check_sum, corners};
use super::{Map, Weight, Window};
use crate::{Result, check_memory};

/// Weights are set apart if the next smaller are this many powers of two away.
const GAP: usize = 8;
const MOST_TIERS: usize = 3;

/// Sorts weights into ordinary ones and tiers of vast ones.
pub(super) struct Tiers {
    /// A tier has the weights at or below its limit that no earlier one has.
    limits: Vec<f64>,
    /// The sum of the positive weights.
    pub gain: f64,
    /// The rounding error in a table of the ordinary weights.
    pub tolerance: f64,
}

impl Tiers {
    /// Refuses weights that are not finite.
    pub fn new<T: Weight>(weights: &[T]) -> Result<Self> {
        let (mut gain, mut mass) = (0.0, 0.0);
        for &weight in weights {
            let weight: f64 = weight.into();
            (gain, mass) = (gain + weight.max(0.0), mass + weight.abs());
        }
        check_sum(mass)?;
        let mut tiers = Self { limits: Vec::new(), gain, tolerance: 0.0 };
        if mass > gain * f64::from(1 << GAP) {
            tiers.limits = Self::limits(weights);
            mass = weights.iter().map(|&weight| tiers.ordinary(weight.into()).abs()).sum();
        }
        Ok(Self { tolerance: 8.0 * f64::EPSILON * mass, ..tiers })
    }

    fn limits<T: Weight>(weights: &[T]) -> Vec<f64> {
        // By sign and exponent, as the bits of a float have them.
        let mut seen = [false; 4096];
        weights.iter().for_each(|&weight| seen[(weight.into().to_bits() >> 52) as usize] = true);
        let (positive, negative) = seen.split_at(2048);
        let (mut limits, mut above) = (Vec::new(), None);
        for exponent in (1..2048).rev().filter(|&at| positive[at] || negative[at]) {
            if let Some(above) = above.filter(|above| above - exponent > GAP) {
                limits.push(-f64::from_bits((above as u64) << 52));
            }
            if positive[exponent] || limits.len() == MOST_TIERS {
                break;
            }
            above = Some(exponent);
        }
        limits
    }

    pub fn is_empty(&self) -> bool {
        self.limits.is_empty()
    }

    /// The weight, or zero if it is vast.
    #[inline(always)]
    pub fn ordinary(&self, weight: f64) -> f64 {
        if self.limits.last().is_some_and(|&limit| weight <= limit) { 0.0 } else { weight }
    }

    pub fn tables<T: Weight>(&self, map: Map<T>) -> Result<Vast> {
        let (pitch, mut tables) = (map.width + 1, Vec::new());
        for (tier, &limit) in self.limits.iter().enumerate() {
            let below = tier.checked_sub(1).map_or(f64::NEG_INFINITY, |before| self.limits[before]);
            let own = |&weight: &T| match weight.into() {
                weight if below < weight && weight <= limit => -weight,
                _ => 0.0,
            };
            let mass: f64 = map.values.iter().map(own).sum();
            let unit = (mass.max(1e-280).log2().ceil() - 62.0).exp2();
            check_memory((pitch * (map.height + 1) * size_of::<u64>()) as f64)?;
            let mut sums = vec![0; pitch * (map.height + 1)];
            for y in 0..map.height {
                let mut along = 0;
                for (at, weight) in (y * pitch + 1..).zip(map.row(y)) {
                    along += (own(weight) / unit).ceil() as u64;
                    sums[at + pitch] = sums[at] + along;
                }
            }
            tables.push((sums, unit));
        }
        Ok(Vast { tables, pitch })
    }
}

/// An integral image and its unit for each tier.
pub(super) struct Vast {
    tables: Vec<(Vec<u64>, f64)>,
    pitch: usize,
}

impl Vast {
    /// What the vast weights in a box take from its score.
    #[inline(always)]
    pub fn loss(&self, window: Window) -> f64 {
        let mut loss = 0.0;
        for (sums, unit) in &self.tables {
            let [a, b, c, d] = corners(window, self.pitch).map(|index| sums[index]);
            loss += ((d - c) - (b - a)) as f64 * unit;
        }
        loss
    }
}
