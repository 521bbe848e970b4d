//! Integral images: the sum over any rectangle from four corners.

/// Running sums of one or several interleaved images.
///
/// Sums wrap at 32 bits, which leaves every rectangle exact whose own sum fits: 16.8 million
/// pixels of values, or 66,051 pixels of squares.
pub struct Integral {
    sums: Vec<u32>,
    lanes: usize,
    pitch: usize,
}

impl Integral {
    /// Sums `term` of each byte of `values`, laid out as (row, column, lane).
    ///
    /// # Panics
    /// If `width` or `lanes` is zero.
    #[inline(always)]
    pub fn new(values: &[u8], width: usize, lanes: usize, term: impl Fn(u32) -> u32) -> Self {
        let (row_len, pitch) = (width * lanes, (width + 1) * lanes);
        let mut sums = vec![0u32; pitch * (values.len() / row_len + 1)];
        let mut along = vec![0u32; pitch];
        for (y, row) in values.chunks_exact(row_len).enumerate() {
            for (x, pixel) in row.chunks_exact(lanes).enumerate() {
                let (before, here) = along[x * lanes..].split_at_mut(lanes);
                for ((here, before), &value) in here.iter_mut().zip(before).zip(pixel) {
                    *here = before.wrapping_add(term(value.into()));
                }
            }
            let (above, here) = sums[y * pitch..].split_at_mut(pitch);
            for ((here, above), along) in here.iter_mut().zip(above).zip(&along) {
                *here = above.wrapping_add(*along);
            }
        }
        Self { sums, lanes, pitch }
    }

    /// The sums of one half-open rectangle, in an image of `N` lanes.
    #[inline(always)]
    pub(crate) fn rectangle<const N: usize>(
        &self,
        [left, top, right, bottom]: [usize; 4],
    ) -> [u32; N] {
        let corner = |x: usize, y: usize| &self.sums[y * self.pitch + x * N..][..N];
        let (a, b, c, d) =
            (corner(left, top), corner(right, top), corner(left, bottom), corner(right, bottom));
        std::array::from_fn(|i| d[i].wrapping_sub(c[i]).wrapping_sub(b[i]).wrapping_add(a[i]))
    }

    /// The sums of all rectangles of a size whose top row is `top`, by column and lane.
    ///
    /// # Panics
    /// If such a rectangle does not fit in the image.
    #[inline(always)]
    pub fn rectangles(&self, top: usize, [width, height]: [usize; 2]) -> impl Iterator<Item = u32> {
        let strips = |row: usize| {
            let row = &self.sums[row * self.pitch..][..self.pitch];
            row[width * self.lanes..].iter().zip(row).map(|(right, left)| right.wrapping_sub(*left))
        };
        strips(top + height).zip(strips(top)).map(|(lower, upper)| lower.wrapping_sub(upper))
    }
}
