//! Merges the overlapping windows of one object into one box.
//!
//! Best first, a window joins the best earlier leader that it overlaps, or else becomes a leader.
//! Members that agree closely with their leader vote on its box and add to its score.

use super::{Class, Detection};
use crate::Rect;

/// A window with this share of its or the leader's area inside the other is the same object.
const NESTED: f64 = 0.7;
/// The overlap with its leader from which a member votes.
const AGREEMENT: f64 = 0.5;
/// The score deficit at which a member's vote counts 1/e.
const VOTE_FALLOFF: f64 = 4.0;

struct Group {
    leader: Detection,
    edges: [f64; 4],
    weight: f64,
    votes: f64,
}

/// The leaders of one size class that touch each square of a grid. This keeps grouping linear in
/// crowded images.
struct Neighbourhoods {
    side: f64,
    counts: [usize; 2],
    squares: Vec<Vec<(usize, Rect)>>,
}

/// Areas in one class differ by up to four times.
fn size_class(area: f64) -> usize {
    (area as u64).max(1).ilog2() as usize / 2
}

impl Neighbourhoods {
    fn new(class: usize, extent: [f64; 2], windows: usize) -> Self {
        let side = ((2u64 << class) as f64).max((extent[0] * extent[1] / windows as f64).sqrt());
        let counts = extent.map(|length| (length / side) as usize + 1);
        Self { side, counts, squares: vec![Vec::new(); counts[0] * counts[1]] }
    }

    fn touched(&self, rect: Rect) -> impl Iterator<Item = usize> + use<> {
        let square = |at: f64, axis: usize| ((at / self.side) as usize).min(self.counts[axis] - 1);
        let (across, pitch) = (square(rect.left, 0)..=square(rect.right, 0), self.counts[0]);
        (square(rect.top, 1)..=square(rect.bottom, 1))
            .flat_map(move |y| across.clone().map(move |x| y * pitch + x))
    }
}

/// Groups windows of one class, which must come best first.
pub(super) fn group(windows: &[Detection], class: &Class) -> Vec<Detection> {
    let mut groups: Vec<Group> = Vec::new();
    let extent =
        windows.iter().fold([1.0f64; 2], |[x, y], w| [x.max(w.rect.right), y.max(w.rect.bottom)]);
    let mut grids: [Option<Neighbourhoods>; 32] = Default::default();
    for window in windows {
        let (rect, area) = (window.rect, window.rect.area());
        let same_object = |(_, leader): &&(usize, Rect)| {
            let shared = rect.shared_area(leader);
            shared > 0.0
                && (rect.overlap(leader) > class.overlap
                    || !class.nested && shared > NESTED * area.min(leader.area()))
        };
        // Boxes that overlap much are alike in area.
        let alike = if class.nested {
            size_class(area * class.overlap)..=size_class(area / class.overlap)
        } else {
            0..=31
        };
        let mut best = None;
        for grid in grids[alike].iter().flatten() {
            for square in grid.touched(rect) {
                if let Some(&(index, _)) = grid.squares[square].iter().find(same_object) {
                    best = Some(index.min(best.unwrap_or(index)));
                }
            }
        }
        let Some(index) = best else {
            let grid = grids[size_class(area)].get_or_insert_with(|| {
                Neighbourhoods::new(size_class(area), extent, windows.len())
            });
            for square in grid.touched(rect) {
                grid.squares[square].push((groups.len(), rect));
            }
            groups.push(Group { leader: *window, edges: rect.into(), weight: 1.0, votes: 1.0 });
            continue;
        };
        let group = &mut groups[index];
        if rect.overlap(&group.leader.rect) > AGREEMENT {
            let weight = ((window.score - group.leader.score) / VOTE_FALLOFF).exp();
            for (sum, edge) in group.edges.iter_mut().zip(<[f64; 4]>::from(rect)) {
                *sum += weight * edge;
            }
            group.weight += weight;
            group.votes += 1.0;
        }
    }
    let merged = |group: Group| Detection {
        rect: group.edges.map(|sum| sum / group.weight).into(),
        score: group.leader.score + class.support * group.votes.ln(),
        class: group.leader.class,
    };
    groups.into_iter().map(merged).collect()
}
