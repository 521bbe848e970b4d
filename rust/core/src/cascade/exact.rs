//! One window at a time, with OpenCV's arithmetic, rounding for rounding.

use super::model::{Child, Feature, Model, Node, Stage, Test, corners};
use crate::image::Integrals;

/// The cells around the middle one, as column and row, from the pattern's lowest bit up.
pub(super) const RING: [[usize; 2]; 8] =
    [[0, 1], [0, 2], [1, 2], [2, 2], [2, 1], [2, 0], [1, 0], [0, 0]];

pub(super) struct Window<'a> {
    model: &'a Model,
    /// The upright and the tilted table, from the window's corner on.
    tables: [&'a [u32]; 2],
    pitch: usize,
    normalizer: f32,
}

#[inline(always)]
fn sum(table: &[u32], pitch: usize, rect: [usize; 4], tilted: bool) -> u32 {
    let [a, b, c, d] = corners(rect, tilted).map(|[x, y]| table[y * pitch + x]);
    a.wrapping_sub(b).wrapping_sub(c).wrapping_add(d)
}

impl<'a> Window<'a> {
    /// `None` if a Haar cascade finds the window too flat.
    pub fn new(
        model: &'a Model,
        integrals: &'a Integrals<u32>,
        [x, y]: [usize; 2],
    ) -> Option<Self> {
        let (pitch, [width, height]) = (integrals.pitch(), model.window);
        let from = |table: &'a [u32]| table.get(y * pitch + x..).unwrap_or(&[]);
        let mut window = Self {
            model,
            tables: [from(&integrals.sums), from(&integrals.tilted)],
            pitch,
            normalizer: 1.0,
        };
        if model.is_haar {
            let (inner, area) =
                ([1, 1, width - 2, height - 2], ((width - 2) * (height - 2)) as f64);
            let total = f64::from(sum(window.tables[0], pitch, inner, false).cast_signed());
            let spread = area * f64::from(sum(from(&integrals.squares), pitch, inner, false))
                - total * total;
            window.normalizer = (1.0 / spread.sqrt()) as f32;
            return (spread > 0.0 && area * f64::from(window.normalizer) < 0.1).then_some(window);
        }
        Some(window)
    }

    #[inline(always)]
    fn goes_left(&self, node: &Node) -> bool {
        match (&self.model.features[node.feature], &node.test) {
            (Feature::Haar { rects, tilted }, Test::Below(threshold)) => {
                let table = self.tables[usize::from(*tilted)];
                let terms = rects.iter().map(|one| {
                    one.weight * sum(table, self.pitch, one.rect, *tilted).cast_signed() as f32
                });
                terms.sum::<f32>() * self.normalizer < *threshold
            }
            (&Feature::Lbp([x, y, w, h]), Test::Among(set)) => {
                let cell = |[i, j]: [usize; 2]| {
                    sum(self.tables[0], self.pitch, [x + i * w, y + j * h, w, h], false)
                };
                let middle = cell([1, 1]);
                let code = RING
                    .iter()
                    .rev()
                    .fold(0, |code, &place| 2 * code + usize::from(cell(place) >= middle));
                set[code / 32] >> (code % 32) & 1 == 1
            }
            _ => false,
        }
    }

    /// The stage's sum, if the window passes it.
    pub fn pass(&self, stage: &Stage) -> Option<f64> {
        let mut total = 0.0;
        for tree in &stage.trees {
            let mut node = &tree[0];
            total += loop {
                match node.children[usize::from(!self.goes_left(node))] {
                    Child::Leaf(value) => break f64::from(value),
                    Child::Node(next) => node = &tree[next],
                }
            };
        }
        (total >= f64::from(stage.threshold)).then_some(total)
    }
}
