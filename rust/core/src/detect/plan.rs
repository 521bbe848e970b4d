//! Which windows a scan visits, cut into tiles whose planes fit the second-level cache.

use std::ops::Range;

use super::Class;
use crate::Result;
use crate::error::ensure;
use crate::image::{MAX_PIXELS, Region};

/// Cells in a tile, margins included.
const TILE_CELLS: usize = 32 << 10;
/// The most window positions across a tile.
const TILE_ACROSS: usize = 352;

/// Window positions in cells, across and down.
pub(super) type Positions = [Range<i64>; 2];

/// The object sizes to look for, in image pixels.
pub(super) struct Sizes {
    /// The smallest and largest of each class.
    pub limits: Vec<[f64; 2]>,
    pub step: f64,
    /// Widens the pixels of every level by this factor.
    pub stretch: f64,
}

pub(super) struct Level {
    /// Image pixels per level pixel, across and down.
    pub scale: [f64; 2],
    /// The classes that are looked for here, and where.
    pub classes: Vec<(usize, Positions)>,
}

pub(super) struct Tile {
    pub level: usize,
    pub positions: Positions,
    pub region: Region,
}

pub(super) struct Plan {
    pub levels: Vec<Level>,
    pub tiles: Vec<Tile>,
}

impl Plan {
    pub fn new(classes: &[Class], image: [usize; 2], sizes: &Sizes) -> Result<Self> {
        let levels = levels(classes, image.map(|side| side as f64), sizes)?;
        let mut tiles = Vec::new();
        for (index, level) in levels.iter().enumerate() {
            cut(classes, index, level, &mut tiles);
        }
        Ok(Self { levels, tiles })
    }
}

fn levels(classes: &[Class], image: [f64; 2], sizes: &Sizes) -> Result<Vec<Level>> {
    let mut ranges = Vec::new();
    for (index, (class, limits)) in classes.iter().zip(&sizes.limits).enumerate() {
        let [low, high] = limits.map(|size| size / class.object_size());
        if low <= high && (0..2).all(|axis| low * class.object[axis] <= image[axis] + 1e-6) {
            ranges.push((index, low, high));
        }
    }
    let mut scale = ranges.iter().fold(f64::INFINITY, |least, range| least.min(range.1));
    ensure!(
        image[0] * image[1] / (scale * scale) <= MAX_PIXELS as f64 + 1.0,
        Argument,
        "min_size would enlarge the image {:.1} times, past the limit of {MAX_PIXELS} pixels; raise it",
        1.0 / scale
    );
    // A level answers for sizes within half a step of its own.
    let slack = sizes.step.sqrt();
    let mut levels = Vec::new();
    while scale <= image[0].max(image[1]) {
        let scales = [scale * sizes.stretch, scale];
        let classes: Vec<_> = ranges
            .iter()
            .filter(|&&(_, low, high)| low / slack <= scale && scale <= high * slack)
            .map(|&(index, ..)| {
                (
                    index,
                    [0, 1].map(|axis| positions(&classes[index], axis, image[axis] / scales[axis])),
                )
            })
            .filter(|(_, [across, down])| !across.is_empty() && !down.is_empty())
            .collect();
        if !classes.is_empty() {
            levels.push(Level { scale: scales, classes });
        }
        scale *= sizes.step;
    }
    Ok(levels)
}

/// The cells at which a window may start, along an axis of `length` level pixels.
fn positions(class: &Class, axis: usize, length: f64) -> Range<i64> {
    let (window, object) = (class.window[axis] as f64, class.object[axis]);
    let outside = (window - object) / 2.0 + class.overhang * object;
    (-outside / 2.0).ceil() as i64..((length + outside - window) / 2.0).floor() as i64 + 1
}

fn cut(classes: &[Class], index: usize, level: &Level, tiles: &mut Vec<Tile>) {
    let (mut start, mut end, mut margin) = ([i64::MAX; 2], [i64::MIN; 2], [0; 2]);
    for (class, positions) in &level.classes {
        for axis in 0..2 {
            start[axis] = start[axis].min(positions[axis].start);
            end[axis] = end[axis].max(positions[axis].end);
            margin[axis] = margin[axis].max(classes[*class].window[axis] / 2 - 1);
        }
    }
    let split = |axis: usize, most: usize| {
        let count = (end[axis] - start[axis]) as usize;
        let size = count.div_ceil(count.div_ceil(most));
        (start[axis]..end[axis])
            .step_by(size)
            .map(move |first| first..end[axis].min(first + size as i64))
    };
    let count = |range: &Range<i64>| (range.end - range.start) as usize;
    let columns: Vec<_> = split(0, TILE_ACROSS).collect();
    let rows = (TILE_CELLS / (count(&columns[0]) + margin[0])).saturating_sub(margin[1]);
    for down in split(1, rows.max(2 * margin[1])) {
        for across in &columns {
            let cells = [count(across) + margin[0], count(&down) + margin[1]];
            let region = Region {
                scale: level.scale,
                origin: [across.start as f64, down.start as f64],
                cells,
            };
            tiles.push(Tile { level: index, positions: [across.clone(), down.clone()], region });
        }
    }
}
