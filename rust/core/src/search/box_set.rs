//! Sets of boxes, given by an interval for each edge.

/// A half-open box of whole pixels: left, top, right, bottom.
pub type Window = [u32; 4];

/// Every box whose edges lie from `lowest` to `highest`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoxSet {
    /// The least value of each edge.
    pub lowest: Window,
    /// The greatest value of each edge.
    pub highest: Window,
}

impl BoxSet {
    /// Every box in an image.
    pub fn all([width, height]: [u32; 2]) -> Self {
        Self { lowest: [0; 4], highest: [width, height, width, height] }
    }

    /// The set of one box.
    pub fn single(window: Window) -> Self {
        Self { lowest: window, highest: window }
    }

    /// The pixels that lie in some box.
    #[inline(always)]
    pub fn union(&self) -> Window {
        [self.lowest[0], self.lowest[1], self.highest[2], self.highest[3]]
    }

    /// The pixels that lie in every box. If there are none, it has no width or no height.
    #[inline(always)]
    pub fn intersection(&self) -> Window {
        let [left, top, ..] = self.highest;
        // Corner formulas would take an inverted box for some other rectangle.
        [left, top, self.lowest[2].max(left), self.lowest[3].max(top)]
    }

    /// Whether every box shares a pixel with `other`.
    pub(super) fn always_meets(&self, other: &Window) -> bool {
        (0..2).all(|i| self.highest[i] < other[i + 2] && self.lowest[i + 2] > other[i])
    }

    /// The summed widths of the intervals, which is zero for a single box.
    pub(super) fn spread(&self) -> u64 {
        (0..4).map(|i| u64::from(self.highest[i] - self.lowest[i])).sum()
    }

    /// Halves the widest interval.
    pub(super) fn halves(&self) -> [Self; 2] {
        let edge = (0..4).max_by_key(|&i| self.highest[i] - self.lowest[i]).unwrap_or(0);
        let middle = self.lowest[edge].midpoint(self.highest[edge]);
        let [mut low, mut high] = [*self; 2];
        (low.highest[edge], high.lowest[edge]) = (middle, middle + 1);
        [low, high]
    }
}
