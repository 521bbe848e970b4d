use crate::Result;
use crate::error::ensure;

/// The largest image that is accepted, after any enlargement.
pub const MAX_PIXELS: usize = 500_000_000;

/// The bytes of one pixel. Alpha is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One byte of intensity.
    Gray,
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red, as in OpenCV.
    Bgr,
    /// Red, green, blue, alpha.
    Rgba,
    /// Blue, green, red, alpha.
    Bgra,
}

impl Layout {
    /// Bytes in a pixel.
    pub fn bytes(self) -> usize {
        match self {
            Self::Gray => 1,
            Self::Rgb | Self::Bgr => 3,
            Self::Rgba | Self::Bgra => 4,
        }
    }
}

/// A borrowed 8-bit image with at least one pixel.
#[derive(Clone, Copy, Debug)]
pub struct ImageView<'a> {
    data: &'a [u8],
    width: usize,
    height: usize,
    stride: usize,
    layout: Layout,
}

impl<'a> ImageView<'a> {
    /// Views rows that follow each other without a gap.
    pub fn new(data: &'a [u8], width: usize, height: usize, layout: Layout) -> Result<Self> {
        Self::with_stride(data, width, height, width.saturating_mul(layout.bytes()), layout)
    }

    /// Views rows that start `stride` bytes apart.
    pub fn with_stride(
        data: &'a [u8],
        width: usize,
        height: usize,
        stride: usize,
        layout: Layout,
    ) -> Result<Self> {
        ensure!(width > 0 && height > 0, Argument, "the image is empty ({width}x{height})");
        ensure!(
            width.saturating_mul(height) <= MAX_PIXELS,
            Argument,
            "the image is {width}x{height}, over the limit of {MAX_PIXELS} pixels; cut it into parts"
        );
        let row = width * layout.bytes();
        ensure!(
            stride >= row && stride.saturating_mul(height - 1).saturating_add(row) <= data.len(),
            Argument,
            "{} bytes do not hold {height} rows of {row} bytes, {stride} apart",
            data.len()
        );
        Ok(Self { data, width, height, stride, layout })
    }

    /// In pixels.
    pub fn width(&self) -> usize {
        self.width
    }

    /// In pixels.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The bytes of each pixel.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The bytes of one row, without the gap after it.
    ///
    /// # Panics
    /// If `y` lies past the end of the data.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.data[y * self.stride..][..self.width * self.layout.bytes()]
    }

    /// The part inside the half-open box `[left, top, right, bottom]`.
    pub fn crop(&self, [left, top, right, bottom]: [usize; 4]) -> Result<Self> {
        ensure!(
            left < right && right <= self.width && top < bottom && bottom <= self.height,
            Argument,
            "({left}, {top}, {right}, {bottom}) is not a box inside the {}x{} image",
            self.width,
            self.height
        );
        let data = &self.data[top * self.stride + left * self.layout.bytes()..];
        Ok(Self { data, width: right - left, height: bottom - top, ..*self })
    }

    /// Every byte from the first pixel on, and the distance between rows.
    pub(crate) fn raw(&self) -> (&'a [u8], usize) {
        (self.data, self.stride)
    }
}
