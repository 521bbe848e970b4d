//! The integral images of a grey image, of its squares, and turned by 45 degrees, in OpenCV's layout.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::{ImageView, Layout};
use crate::Result;
use crate::error::ensure;
use crate::simd::vectorized;

/// The squares of one row have to fit 32 bits.
pub const MAX_ROW: usize = 66_000;
/// Vectors may read this far past a table's last value.
const SLACK: usize = 160;

/// `u64` is exact. `u32` wraps, which leaves each rectangle exact whose own sum fits.
pub trait Sum: Copy + Default + From<u32> {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
}

macro_rules! wrapping_sums {
    ($($type:ty),*) => {$(
        impl Sum for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )*};
}
wrapping_sums!(u32, u64);

/// Tables with one more row and column than the image. Those not asked for mean nothing.
#[derive(Default)]
pub struct Integrals<T> {
    /// The sum of the pixels above and to the left.
    pub sums: Vec<T>,
    /// The same of their squares.
    pub squares: Vec<T>,
    /// The sum of the triangle that widens upwards from the pixel above and to the left.
    pub tilted: Vec<T>,
    wanted: [bool; 2],
    pitch: usize,
    rows: usize,
    along: Vec<u32>,
    /// Row sums up to the triangle's right and left side, before and after the current row.
    sides: [[Vec<T>; 2]; 2],
}

/// Replaces each value by the sum up to and including it.
#[inline(always)]
fn accumulate<S: Simd>(simd: S, values: &mut [u32]) {
    let mut before = u32x16::splat(simd, 0);
    for values in values.chunks_exact_mut(16) {
        let mut sums = u32x16::from_slice(simd, values);
        sums += sums.shift_elements_right::<1>(0);
        sums += sums.shift_elements_right::<2>(0);
        sums += sums.shift_elements_right::<4>(0);
        sums += sums.shift_elements_right::<8>(0);
        (sums + before).store_slice(values);
        before += u32x16::splat(simd, sums[15]);
    }
}

impl<T: Sum> Integrals<T> {
    /// The tables of a whole grey image.
    pub fn of(image: ImageView, squares: bool, tilted: bool) -> Result<Self> {
        ensure!(
            image.layout() == Layout::Gray && image.width() <= MAX_ROW,
            Argument,
            "the image must be grey and at most {MAX_ROW} pixels wide"
        );
        let tables = 1 + usize::from(squares) + usize::from(tilted);
        crate::check_memory(
            (tables * size_of::<T>()) as f64 * (image.width() * image.height()) as f64,
        )?;
        let (mut all, mut row) = (Self::default(), vec![0; image.width()]);
        all.start(image.width(), image.height(), squares, tilted);
        vectorized!(simd => for y in 0..image.height() {
            row.iter_mut().zip(image.row(y)).for_each(|(wide, &pixel)| *wide = pixel.into());
            all.push(simd, &row);
        });
        for table in [&mut all.sums, &mut all.squares, &mut all.tilted] {
            table.truncate(all.pitch * all.rows);
        }
        Ok(all)
    }

    /// Values in a row of each table.
    #[inline(always)]
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// Rows in each table.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Makes room for an image, in the memory of the last one.
    pub(crate) fn start(&mut self, width: usize, height: usize, squares: bool, tilted: bool) {
        (self.pitch, self.rows, self.wanted) = (width + 1, 1, [squares, tilted]);
        let size = self.pitch * (height + 1) + SLACK;
        for (table, _) in
            [(&mut self.sums, true), (&mut self.squares, squares), (&mut self.tilted, tilted)]
                .into_iter()
                .filter(|(_, wanted)| *wanted)
        {
            if table.len() < size {
                *table = vec![T::default(); size];
            }
            table[..self.pitch].fill(T::default());
        }
        self.along.resize(width.next_multiple_of(16), 0);
        for side in self.sides.as_flattened_mut().iter_mut().filter(|_| tilted) {
            side.clear();
            side.resize(self.pitch + 1, T::default());
        }
    }

    #[inline(always)]
    pub(crate) fn push<S: Simd>(&mut self, simd: S, pixels: &[u32]) {
        let (pitch, above, width) = (self.pitch, (self.rows - 1) * self.pitch, self.pitch - 1);
        self.rows += 1;
        for (table, squared) in [(&mut self.squares, true), (&mut self.sums, false)]
            .into_iter()
            .skip(usize::from(!self.wanted[0]))
        {
            self.along
                .iter_mut()
                .zip(pixels)
                .for_each(|(sum, &pixel)| *sum = if squared { pixel * pixel } else { pixel });
            accumulate(simd, &mut self.along);
            let (above, here) = table[above..above + 2 * pitch].split_at_mut(pitch);
            here[0] = T::default();
            for ((here, above), &along) in here[1..].iter_mut().zip(&above[1..]).zip(&self.along) {
                *here = above.plus(along.into());
            }
        }
        if self.wanted[1] {
            self.sides.swap(0, 1);
            let [[old_right, old_left], [right, left]] = &mut self.sides;
            right[0] = old_right[1];
            for ((new, old), &along) in
                right[1..].iter_mut().zip(&old_right[2..]).zip(&self.along[..width])
            {
                *new = old.plus(along.into());
            }
            right[pitch] = right[width];
            for ((new, old), &along) in
                left[2..].iter_mut().zip(&old_left[1..]).zip(&self.along[..width])
            {
                *new = old.plus(along.into());
            }
            for ((out, right), left) in
                self.tilted[above + pitch..][..pitch].iter_mut().zip(right).zip(left)
            {
                *out = right.minus(*left);
            }
        }
    }
}
