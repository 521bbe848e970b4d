//! Which windows OpenCV visits.

use crate::Result;
use crate::error::ensure;

const MAX_LEVELS: usize = 100_000;

/// The arguments of OpenCV's `detectMultiScale`.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The ratio of one window size to the next; above 1.
    pub scale_factor: f64,
    /// A box needs more windows than this. Zero keeps every window as it is.
    pub min_neighbors: u32,
    /// Width and height. If no scale is within the limits, the nearest to `min_size` is used.
    pub min_size: [i64; 2],
    /// A zero stands for no limit.
    pub max_size: [i64; 2],
}

impl Default for Options {
    fn default() -> Self {
        Self { scale_factor: 1.1, min_neighbors: 3, min_size: [0; 2], max_size: [0; 2] }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub scale: f32,
    /// Of the resized image.
    pub size: [usize; 2],
    /// Of a box in the image itself.
    pub sides: [i64; 2],
    pub step: usize,
    /// Columns and rows.
    pub windows: [usize; 2],
}

pub(super) fn levels(
    window: [usize; 2],
    image: [usize; 2],
    options: &Options,
) -> Result<Vec<Level>> {
    let Options { scale_factor, min_size, max_size, .. } = *options;
    ensure!(scale_factor > 1.0, Argument, "scaleFactor must be above 1, not {scale_factor}");
    let fits = |factor: &f64| {
        (0..2).all(|i| (window[i] as f64 * factor).round_ties_even() <= image[i] as f64)
    };
    let factors =
        std::iter::successors(Some(1.0), |factor| Some(factor * scale_factor)).take_while(fits);
    let scales: Vec<f32> = factors.map(|factor| factor as f32).take(MAX_LEVELS + 1).collect();
    ensure!(
        scales.len() <= MAX_LEVELS,
        Argument,
        "scaleFactor {scale_factor} gives over {MAX_LEVELS} sizes; raise it"
    );

    let sides = |scale: f32| window.map(|side| (side as f32 * scale).round_ties_even() as i64);
    let max_size = if max_size.contains(&0) { image.map(|side| side as i64) } else { max_size };
    let within =
        scales.iter().copied().take_while(|&scale| (0..2).all(|i| sides(scale)[i] <= max_size[i]));
    let mut used: Vec<_> =
        within.filter(|&scale| (0..2).all(|i| sides(scale)[i] >= min_size[i])).collect();
    if used.is_empty() {
        let distance = |&scale: &f32| {
            (0..2)
                .map(|i| (i128::from(min_size[i]) - i128::from(sides(scale)[i])).pow(2))
                .fold(0, i128::saturating_add)
        };
        used.extend(scales.iter().copied().min_by_key(distance));
    }

    let mut stripes = None;
    let level = |scale: f32| {
        let size = image.map(|side| (side as f32 / scale).round_ties_even() as usize);
        let (step, [across, down]) = (
            if scale >= 2.0 { 1 } else { 2 },
            [0, 1].map(|i| (size[i] + 1).saturating_sub(window[i])),
        );
        // OpenCV shares rows among stripes in a way that can lose the last.
        let stripes = *stripes.get_or_insert(across.div_ceil(32));
        let down = down.min(stripes * (down / step).div_ceil(stripes.max(1)).max(1) * step);
        Level {
            scale,
            size,
            sides: sides(scale),
            step,
            windows: [across.div_ceil(step), down.div_ceil(step)],
        }
    };
    Ok(used.into_iter().map(level).filter(|level| !level.windows.contains(&0)).collect())
}
