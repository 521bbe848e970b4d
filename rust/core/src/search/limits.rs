//! Limits on the size and shape of boxes.

use super::BoxSet;
use crate::Result;
use crate::error::ensure;

/// Lets a ratio such as 0.1 admit 1 by 10 pixels, however it was rounded.
const ROUNDING: f64 = 1e-9;

/// Which boxes count. All limits are inclusive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Width and height.
    pub min_sides: [u32; 2],
    /// The greatest width and height.
    pub max_sides: [u32; 2],
    /// A limit on whichever side is shorter.
    pub max_shorter_side: u32,
    /// The least and greatest width over height.
    pub aspect: [f64; 2],
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            min_sides: [1; 2],
            max_sides: [u32::MAX; 2],
            max_shorter_side: u32::MAX,
            aspect: [0.0, f64::INFINITY],
        }
    }
}

impl Limits {
    pub(super) fn check(&self) -> Result<()> {
        let ([least, most], shorter) = (self.aspect, self.min_sides[0].min(self.min_sides[1]));
        ensure!(shorter >= 1, Argument, "min_size must be at least 1 pixel");
        ensure!(
            (0..2).all(|i| self.min_sides[i] <= self.max_sides[i])
                && shorter <= self.max_shorter_side,
            Argument,
            "max_size must be at least min_size"
        );
        ensure!(
            0.0 <= least && least <= most && most > 0.0 && least.is_finite(),
            Argument,
            "min_aspect and max_aspect must be positive and in order, not {least} and {most}"
        );
        Ok(())
    }

    /// A subset that holds all the legal boxes of `set`, or `None` if there plainly are none.
    /// A single box passes only if it is legal.
    #[inline(always)]
    pub fn tighten(&self, mut set: BoxSet) -> Option<BoxSet> {
        let (lowest, highest) = (&mut set.lowest, &mut set.highest);
        let mut least =
            [0, 1].map(|i| lowest[i + 2].saturating_sub(highest[i]).max(self.min_sides[i]));
        let mut most =
            [0, 1].map(|i| highest[i + 2].saturating_sub(lowest[i]).min(self.max_sides[i]));
        for i in 0..2 {
            if least[1 - i] > self.max_shorter_side {
                most[i] = most[i].min(self.max_shorter_side);
            }
        }
        if self.aspect != Self::default().aspect {
            let [narrow, wide] = self.aspect;
            for (i, [low, high]) in [(0, [narrow, wide]), (1, [1.0 / wide, 1.0 / narrow])] {
                let below = f64::from(least[1 - i]) * low * (1.0 - ROUNDING);
                least[i] = least[i].max((below as u32).saturating_add(1));
                most[i] = most[i].min((f64::from(most[1 - i]) * high * (1.0 + ROUNDING)) as u32);
            }
        }
        for i in 0..2 {
            if least[i] > most[i] {
                return None;
            }
            lowest[i + 2] = lowest[i + 2].max(lowest[i] + least[i]);
            highest[i] = highest[i].min(highest[i + 2] - least[i]);
            highest[i + 2] = highest[i + 2].min(highest[i].saturating_add(most[i]));
            lowest[i] = lowest[i].max(lowest[i + 2].saturating_sub(most[i]));
        }
        Some(set)
    }
}
