//! The baseline: score boxes on a grid, one by one.

use super::{BoxSet, Found, Options, Quality, Stop};
use crate::error::ensure;
use crate::{Deadline, Result};

/// The best box whose top left corner is at a multiple of `step`, and whose width and height are
/// among `sides` or, without those, multiples of `step` too. Its gap is not known.
pub fn sliding_window<Q: Quality + ?Sized>(
    quality: &Q,
    step: u32,
    sides: Option<&[[u32; 2]]>,
    options: &Options,
    deadline: &Deadline,
) -> Result<Found> {
    options.check()?;
    ensure!(step >= 1, Argument, "step must be at least 1 pixel");
    let [width, height] = quality.size();
    let multiples = |end: u32| (step..=end).step_by(step as usize);
    let mut every =
        multiples(height).flat_map(|down| multiples(width).map(move |across| [across, down]));
    let mut listed = sides.unwrap_or_default().iter().copied();
    let sides: &mut dyn Iterator<Item = [u32; 2]> =
        if sides.is_some() { &mut listed } else { &mut every };

    let (mut found, mut floor) =
        (Found { gap: f64::INFINITY, ..Found::NOTHING }, options.min_score);
    for [across, down] in sides {
        if across > width
            || down > height
            || options.limits.tighten(BoxSet::single([0, 0, across, down])).is_none()
        {
            continue;
        }
        for top in (0..=height - down).step_by(step as usize) {
            if (top / step).is_multiple_of(16) && deadline.has_passed() {
                return Ok(Found { stop: Stop::Time, ..found });
            }
            for left in (0..=width - across).step_by(step as usize) {
                if found.steps == options.budget.steps {
                    return Ok(Found { stop: Stop::Steps, ..found });
                }
                let window = [left, top, left + across, top + down];
                let score = quality.score(window);
                found.steps += 1;
                if score > floor {
                    (found.window, found.score, floor) = (Some(window), score, score);
                }
            }
        }
    }
    Ok(found)
}
