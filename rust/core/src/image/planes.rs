//! Rectangle features, tabulated as planes of one byte for every cell of 2x2 pixels.
//!
//! A plane is a flat array, and each is an elementwise function of shifted earlier ones. The same
//! code therefore serves a region of an image, where neighbouring bytes are neighbouring windows,
//! and a batch of unrelated windows, where each cell holds one byte for each of them.
//!
//! The plane numbers and their recipes are part of the model format. Add to the end only.

use std::ops::{BitOr, Range};

use super::Integral;
use crate::{Error, Result};

pub(crate) const LUMA_SOURCES: usize = 4;
pub(crate) const COLOR_SOURCES: usize = 6;
/// The plane of zeros, against which a test reads an absolute value.
pub(crate) const ZERO: u8 = 6;
pub(crate) const PLANE_COUNT: usize = RECIPES.len();
/// Cells along the side of the rectangle whose deviation is tabulated.
const DEVIATION_CELLS: usize = 4;

/// A plane, shifted by cells across and down.
type Tap = (usize, usize, usize);

enum Recipe {
    Source,
    Zero,
    Pair([Tap; 2]),
    Quad([Tap; 4]),
    /// The mean of four absolute differences: first tap against second, third against fourth...
    Edge([Tap; 8]),
    /// Twice the standard deviation.
    Deviation(Tap),
}

/// The source that holds pixel (x, y), counted from a cell's corner.
const fn pixel(x: usize, y: usize) -> Tap {
    (x % 2 + y % 2 * 2, x / 2, y / 2)
}

/// Edge strength between the pixels `from` and `to`, averaged over the four shifts in a cell.
const fn edge(from: [usize; 2], to: [usize; 2]) -> Recipe {
    let mut taps = [(0, 0, 0); 8];
    let mut shift = 0;
    while shift < 4 {
        let (x, y) = (shift % 2, shift / 2);
        taps[2 * shift] = pixel(from[0] + x, from[1] + y);
        taps[2 * shift + 1] = pixel(to[0] + x, to[1] + y);
        shift += 1;
    }
    Recipe::Edge(taps)
}

const fn quad(plane: usize, step: usize) -> Recipe {
    Recipe::Quad([(plane, 0, 0), (plane, step, 0), (plane, 0, step), (plane, step, step)])
}

#[rustfmt::skip]
const RECIPES: [Recipe; 23] = [
    // 0-3: the four pixels of a cell. 4, 5: its blue and red difference. 6: zero.
    Recipe::Source, Recipe::Source, Recipe::Source, Recipe::Source,
    Recipe::Source, Recipe::Source, Recipe::Zero,
    // 7-11: mean intensity of 2x2, 4x2, 2x4, 4x4 and 8x8 pixels.
    Recipe::Quad([pixel(0, 0), pixel(1, 0), pixel(0, 1), pixel(1, 1)]),
    Recipe::Pair([(7, 0, 0), (7, 1, 0)]),
    Recipe::Pair([(7, 0, 0), (7, 0, 1)]),
    Recipe::Pair([(8, 0, 0), (8, 0, 1)]),
    quad(10, 2),
    // 12-15: edge strength across, down and along both diagonals, over 2x2 pixels. 16-19: over 4x4.
    edge([0, 1], [2, 1]), edge([1, 0], [1, 2]), edge([0, 0], [2, 2]), edge([2, 0], [0, 2]),
    quad(12, 1), quad(13, 1), quad(14, 1), quad(15, 1),
    // 20, 21: mean chroma of 4x4 pixels. 22: deviation of the cell means in 8x8 pixels.
    quad(4, 1), quad(5, 1),
    Recipe::Deviation((7, 0, 0)),
];

impl Recipe {
    const fn taps(&self) -> &[Tap] {
        match self {
            Self::Source | Self::Zero => &[],
            Self::Pair(taps) => taps,
            Self::Quad(taps) => taps,
            Self::Edge(taps) => taps,
            Self::Deviation(tap) => std::slice::from_ref(tap),
        }
    }
}

/// For each plane, how many further cells across and down its values depend on.
pub(crate) const REACH: [[usize; 2]; PLANE_COUNT] = {
    let mut reach = [[0; 2]; PLANE_COUNT];
    let mut plane = 0;
    while plane < PLANE_COUNT {
        let taps = RECIPES[plane].taps();
        let own =
            if matches!(RECIPES[plane], Recipe::Deviation(_)) { DEVIATION_CELLS - 1 } else { 0 };
        let mut i = 0;
        while i < 2 * taps.len() {
            let ((source, x, y), axis) = (taps[i / 2], i % 2);
            let cells = reach[source][axis] + [x, y][axis] + own;
            if cells > reach[plane][axis] {
                reach[plane][axis] = cells;
            }
            i += 1;
        }
        plane += 1;
    }
    reach
};

/// A group of planes that training may draw tests from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Pixels, and means of rectangles.
    Intensity,
    /// Edge strength in four directions.
    Gradient,
    /// Blue and red difference. It needs colour windows.
    Chroma,
    /// Local standard deviation.
    Variance,
}

impl Family {
    /// Runs of planes whose values can be compared with each other.
    pub(crate) fn kinds(self) -> &'static [Range<u8>] {
        match self {
            Self::Intensity => &[0..4, 7..8, 8..9, 9..10, 10..11, 7..12],
            Self::Gradient => &[12..16, 12..16, 16..20, 16..20],
            Self::Chroma => &[4..6, 20..22],
            Self::Variance => const { &[Range { start: 22, end: 23 }] },
        }
    }
}

impl std::str::FromStr for Family {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "intensity" => Ok(Self::Intensity),
            "gradient" => Ok(Self::Gradient),
            "chroma" => Ok(Self::Chroma),
            "variance" => Ok(Self::Variance),
            _ => Err(Error::Argument(format!(
                "planes must be among intensity, gradient, chroma and variance, not {name:?}"
            ))),
        }
    }
}

/// Some planes, and all that they are made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PlaneSet(u64);

impl PlaneSet {
    pub fn of(planes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self(planes.into_iter().fold(0, |bits, plane| bits | 1 << plane));
        for (plane, recipe) in RECIPES.iter().enumerate().rev() {
            if set.contains(plane) {
                set.0 = recipe.taps().iter().fold(set.0, |bits, tap| bits | 1 << tap.0);
            }
        }
        set
    }

    pub fn contains(self, plane: usize) -> bool {
        self.0 >> plane & 1 == 1
    }

    pub fn needs_color(self) -> bool {
        (LUMA_SOURCES..COLOR_SOURCES).any(|plane| self.contains(plane))
    }
}

impl BitOr for PlaneSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// How planes lie in one buffer: as (plane, row, column, lane), the planes `stride` bytes apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub cells: [usize; 2],
    pub lanes: usize,
    pub stride: usize,
}

impl Grid {
    /// Bytes in one plane.
    pub fn len(&self) -> usize {
        self.cells[0] * self.cells[1] * self.lanes
    }

    #[inline(always)]
    pub fn offset(&self, (plane, x, y): Tap) -> usize {
        plane * self.stride + (y * self.cells[0] + x) * self.lanes
    }
}

#[inline(always)]
fn mean(a: u8, b: u8) -> u8 {
    ((u16::from(a) + u16::from(b) + 1) >> 1) as u8
}

#[inline(always)]
fn inputs<'a, const N: usize>(
    grid: Grid,
    done: &'a [u8],
    taps: &[Tap; N],
    len: usize,
) -> [&'a [u8]; N] {
    let mut inputs = [done; N];
    for (input, &tap) in inputs.iter_mut().zip(taps) {
        *input = &done[grid.offset(tap)..][..len];
    }
    inputs
}

/// Computes `set` from the source planes. A value that reaches past the grid's edge is arbitrary.
///
/// These loops are left to the compiler's vectoriser, which alone can use the byte-averaging
/// instructions; the caller provides the instruction set.
#[inline(always)]
pub(crate) fn derive(grid: Grid, set: PlaneSet, planes: &mut [u8]) {
    for (plane, recipe) in RECIPES.iter().enumerate() {
        if !set.contains(plane) {
            continue;
        }
        let (done, rest) = planes.split_at_mut(plane * grid.stride);
        let len = grid.len().saturating_sub(grid.offset((0, REACH[plane][0], REACH[plane][1])));
        let out = &mut rest[..len];
        match recipe {
            Recipe::Source => {}
            Recipe::Zero => out.fill(0),
            Recipe::Pair(taps) => {
                let [a, b] = inputs(grid, done, taps, len);
                for i in 0..len {
                    out[i] = mean(a[i], b[i]);
                }
            }
            Recipe::Quad(taps) => {
                let [a, b, c, d] = inputs(grid, done, taps, len);
                for i in 0..len {
                    out[i] = mean(mean(a[i], b[i]), mean(c[i], d[i]));
                }
            }
            Recipe::Edge(taps) => {
                let [a, b, c, d, e, f, g, h] = inputs(grid, done, taps, len);
                for i in 0..len {
                    let upper = mean(a[i].abs_diff(b[i]), c[i].abs_diff(d[i]));
                    out[i] = mean(upper, mean(e[i].abs_diff(f[i]), g[i].abs_diff(h[i])));
                }
            }
            Recipe::Deviation(tap) => {
                deviation(grid, &done[grid.offset(*tap)..][..grid.len()], out)
            }
        }
    }
}

#[inline(always)]
fn deviation(grid: Grid, values: &[u8], out: &mut [u8]) {
    let (width, size) = (grid.cells[0], [DEVIATION_CELLS; 2]);
    let count = (DEVIATION_CELLS * DEVIATION_CELLS) as u32;
    let sums = Integral::new(values, width, grid.lanes, |value| value);
    let squares = Integral::new(values, width, grid.lanes, |value| value * value);
    for (top, row) in out.chunks_mut(width * grid.lanes).enumerate() {
        let moments = sums.rectangles(top, size).zip(squares.rectangles(top, size));
        for (out, (sum, squares)) in row.iter_mut().zip(moments) {
            *out = (((count * squares - sum * sum) as f32).sqrt() * (2.0 / count as f32)) as u8;
        }
    }
}
