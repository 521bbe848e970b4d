use super::Window;
use crate::image::planes::{Grid, PLANE_COUNT, PlaneSet, REACH};

/// Tests in a fern.
pub const TESTS: usize = 4;
/// Outcomes of a fern.
pub const LEAVES: usize = 1 << TESTS;
const TEST_BYTES: usize = 7;
/// Size of a stored fern.
pub const FERN_BYTES: usize = TESTS * TEST_BYTES;

/// One value of one plane, at a cell of the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probe {
    /// The plane's number, which the file format fixes.
    pub plane: u8,
    /// Cells from the window's left edge.
    pub x: u8,
    /// Cells from its top edge.
    pub y: u8,
}

impl Probe {
    /// Whether the value exists and depends on the window's own pixels alone.
    pub fn fits(&self, window: Window) -> bool {
        let (plane, [width, height]) = (usize::from(self.plane), window.cells());
        plane < PLANE_COUNT
            && usize::from(self.x) + REACH[plane][0] < width
            && usize::from(self.y) + REACH[plane][1] < height
            && (window.color() || !PlaneSet::of([self.plane]).needs_color())
    }

    #[inline(always)]
    pub(crate) fn offset(&self, grid: Grid) -> usize {
        grid.offset((self.plane.into(), self.x.into(), self.y.into()))
    }
}

/// Holds if `a - b > threshold`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Test {
    /// The value that has to be larger.
    pub a: Probe,
    /// The value that is subtracted.
    pub b: Probe,
    /// The largest difference that fails.
    pub threshold: u8,
}

/// Four tests, whose outcomes are the bits of a leaf number, first test lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fern(pub [Test; TESTS]);

impl Fern {
    /// For each test: plane, x and y of `a`, the same of `b`, and the threshold.
    pub fn to_bytes(self) -> [u8; FERN_BYTES] {
        let tests = self
            .0
            .map(|Test { a, b, threshold }| [a.plane, a.x, a.y, b.plane, b.x, b.y, threshold]);
        std::array::from_fn(|i| tests[i / TEST_BYTES][i % TEST_BYTES])
    }

    /// The reverse of [`Self::to_bytes`]. Check the probes with [`Probe::fits`].
    pub fn from_bytes(bytes: &[u8; FERN_BYTES]) -> Self {
        let probe = |at: usize| Probe { plane: bytes[at], x: bytes[at + 1], y: bytes[at + 2] };
        Self(std::array::from_fn(|test| {
            let at = test * TEST_BYTES;
            Test { a: probe(at), b: probe(at + 3), threshold: bytes[at + 6] }
        }))
    }

    /// The eight values that it reads.
    pub fn probes(&self) -> impl Iterator<Item = Probe> {
        self.0.iter().flat_map(|test| [test.a, test.b])
    }

    pub(crate) fn planes(ferns: &[Self]) -> PlaneSet {
        PlaneSet::of(ferns.iter().flat_map(Self::probes).map(|probe| probe.plane))
    }

    pub(crate) fn place(&self, grid: Grid) -> PlacedFern {
        self.0.map(|test| test.place(grid))
    }
}

/// A test with its probes turned into offsets for one grid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PlacedTest {
    pub a: u32,
    pub b: u32,
    /// The byte four times over, because broadcasting 32 bits from memory takes no shuffle.
    pub threshold: u32,
}

pub(crate) type PlacedFern = [PlacedTest; TESTS];

impl Test {
    pub(crate) fn place(&self, grid: Grid) -> PlacedTest {
        PlacedTest {
            a: self.a.offset(grid) as u32,
            b: self.b.offset(grid) as u32,
            threshold: u32::from_ne_bytes([self.threshold; 4]),
        }
    }
}
