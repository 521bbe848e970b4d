/// A half-open box in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    /// The left edge. Pixel `x` spans from `x` to `x + 1`.
    pub left: f64,
    /// The top edge.
    pub top: f64,
    /// The right edge.
    pub right: f64,
    /// The bottom edge.
    pub bottom: f64,
}

impl Rect {
    /// The box of the given width and height whose edges lie evenly around `middle`.
    pub fn around([x, y]: [f64; 2], [width, height]: [f64; 2]) -> Self {
        [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0].into()
    }

    /// The mean of opposite edges.
    pub fn middle(&self) -> [f64; 2] {
        [(self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0]
    }

    /// Negative if the edges are in the wrong order.
    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    /// Negative if the edges are in the wrong order.
    pub fn height(&self) -> f64 {
        self.bottom - self.top
    }

    /// The shorter side.
    pub fn size(&self) -> f64 {
        self.width().min(self.height())
    }

    /// Width times height.
    pub fn area(&self) -> f64 {
        self.width() * self.height()
    }

    /// The area that lies in both boxes.
    pub fn shared_area(&self, other: &Self) -> f64 {
        let width = self.right.min(other.right) - self.left.max(other.left);
        let height = self.bottom.min(other.bottom) - self.top.max(other.top);
        width.max(0.0) * height.max(0.0)
    }

    /// Intersection over union.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = self.shared_area(other);
        shared / (self.area() + other.area() - shared).max(f64::MIN_POSITIVE)
    }
}

impl From<[f64; 4]> for Rect {
    fn from([left, top, right, bottom]: [f64; 4]) -> Self {
        Self { left, top, right, bottom }
    }
}

impl From<Rect> for [f64; 4] {
    fn from(rect: Rect) -> Self {
        [rect.left, rect.top, rect.right, rect.bottom]
    }
}
