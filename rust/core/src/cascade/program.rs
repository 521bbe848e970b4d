//! A cascade in 16-bit integers. Every rounding is in the window's favour, so that a window which
//! fails a stage here fails it in exact arithmetic too.
//!
//! Integral images wrap at 16 bits, which leaves a feature exact if its value fits. Larger features
//! read a second, coarser table. A feature that fits neither is taken to give its better leaf.

use super::model::{Child, Feature, Model, Node, Stage, Test, Weighted, corners};

/// A window's deviation is held in units of one over this.
pub(super) const DEVIATION_UNITS: f32 = 256.0;
const LARGEST_VALUE: f64 = 32_000.0;
/// Covers the rounding of the deviation, the threshold and their product.
const ROUNDING: f64 = 3.0;
const LARGEST_SHIFT: u32 = 6;

/// A table, and x and y in the window. Tables 0 and 1 are upright, and odd ones are coarse.
#[derive(Clone, Copy)]
pub(super) struct Corner(u32);

impl Corner {
    fn new(table: usize, [x, y]: [usize; 2]) -> Self {
        Self((table << 24 | y << 12 | x) as u32)
    }

    #[inline(always)]
    pub fn parts(self) -> [u32; 3] {
        [self.0 >> 24, self.0 & 0xfff, self.0 >> 12 & 0xfff]
    }
}

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Leaf(i16),
    /// The outcome of an earlier step of the same tree.
    Slot(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Decision {
    /// Compares the next `terms` with `threshold * deviation / 2^16`, which is good to `error`.
    Haar {
        terms: usize,
        threshold: i16,
        error: i16,
    },
    /// Looks up the pattern of the next 4x4 corners in this set.
    Lbp([i16; 16]),
    Unsure,
}

/// Nodes come before their parents. The root, in slot 0, adds to the stage's sum.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub decision: Decision,
    pub children: [Operand; 2],
    pub slot: usize,
}

/// A tree of one Haar node. It gains if its terms exceed its scaled threshold less `error`.
#[derive(Clone, Copy)]
pub(super) struct Stump {
    pub terms: usize,
    pub threshold: i16,
    pub error: i16,
    pub gain: i16,
}

/// Stumps, then steps, take their corners in turn. A term is a factor times a difference of two.
#[derive(Default)]
pub(super) struct Filter {
    pub stumps: Vec<Stump>,
    pub steps: Vec<Step>,
    pub corners: Vec<Corner>,
    pub factors: Vec<i16>,
    /// The least sum that may pass, and the least that must if every doubt goes against the window.
    pub least: i16,
    pub enough: i16,
}

pub(super) struct Program {
    pub filters: Vec<Filter>,
    /// The bits that a coarse table drops.
    pub shift: u32,
    pub tables: usize,
    pub slots: usize,
}

/// At least the magnitude of a feature's value on any pixels.
fn magnitude(rects: &[Weighted], tilted: bool) -> f64 {
    // Tilted rectangles are upright in the coordinates x + y and y - x.
    let spans = |one: &Weighted| {
        let [x, y, w, h] = one.rect.map(|value| value as f64);
        if tilted {
            [[x + y, x + y + 2.0 * w], [y - x, y - x + 2.0 * h]]
        } else {
            [[x, x + w], [y, y + h]]
        }
    };
    let shared = |a: &Weighted, b: &Weighted| {
        let lengths = spans(a)
            .into_iter()
            .zip(spans(b))
            .map(|(a, b)| (a[1].min(b[1]) - a[0].max(b[0])).max(0.0));
        lengths.product::<f64>() / if tilted { 2.0 } else { 1.0 }
    };
    let mass = |sign: f32| {
        rects
            .iter()
            .map(|one| f64::from(sign * one.weight).max(0.0) * shared(one, one))
            .sum::<f64>()
    };
    // Later rectangles usually lie apart in the first, whose weight they partly cancel.
    let nested = rects.iter().skip(1).all(|one| shared(one, &rects[0]) == shared(one, one))
        && (rects.len() < 3 || shared(&rects[1], &rects[2]) == 0.0);
    let opposed = rects.iter().skip(1).filter(|one| nested && one.weight * rects[0].weight < 0.0);
    let cancelled: f64 = opposed
        .map(|one| f64::from(one.weight.abs().min(rects[0].weight.abs())) * shared(one, one))
        .sum();
    255.0 * (mass(1.0).max(mass(-1.0)) - cancelled)
}

/// The feature as few differences of corners, since neighbouring rectangles share some.
fn differences(rects: &[Weighted], tilted: bool) -> Vec<([[usize; 2]; 2], i32)> {
    let mut points: Vec<([usize; 2], i32)> = Vec::new();
    for one in rects {
        for (corner, sign) in corners(one.rect, tilted).into_iter().zip([1, -1, -1, 1]) {
            match points.iter_mut().find(|(place, _)| *place == corner) {
                Some((_, factor)) => *factor += sign * one.weight as i32,
                None => points.push((corner, sign * one.weight as i32)),
            }
        }
    }
    let mut pairs = Vec::new();
    loop {
        points.sort_by_key(|&(_, factor)| factor);
        let [(minus, low), .., (plus, high)] = &mut points[..] else { return pairs };
        let factor = (*high).min(-*low);
        if factor <= 0 {
            return pairs;
        }
        pairs.push(([*plus, *minus], factor));
        (*high, *low) = (*high - factor, *low + factor);
    }
}

impl Program {
    pub fn new(model: &Model) -> Self {
        let needed = |feature: &Feature| match feature {
            Feature::Haar { rects, tilted } => {
                (magnitude(rects, *tilted) / LARGEST_VALUE).log2().ceil() as u32
            }
            Feature::Lbp(_) => 0,
        };
        let shift = model.features.iter().map(needed).max().unwrap_or(0).clamp(2, LARGEST_SHIFT);
        let slots =
            model.stages.iter().flat_map(|stage| &stage.trees).map(Vec::len).max().unwrap_or(1);
        let tables = if model.has_tilted { 4 } else { 1 + usize::from(model.is_haar) };
        Self {
            filters: model.stages.iter().map(|stage| filter(model, stage, shift)).collect(),
            shift,
            tables,
            slots,
        }
    }
}

/// Adds what a node reads to `filter`. `sign` multiplies a Haar feature and its threshold.
fn decision(model: &Model, node: &Node, shift: u32, sign: f64, filter: &mut Filter) -> Decision {
    match (&model.features[node.feature], node.test) {
        (&Feature::Lbp([x, y, w, h]), Test::Among(set)) if 255 * w * h <= u16::MAX.into() => {
            filter.corners.extend((0..16).map(|i| Corner::new(0, [x + i % 4 * w, y + i / 4 * h])));
            Decision::Lbp(std::array::from_fn(|i| (set[i / 2] >> (16 * (i % 2))) as i16))
        }
        (Feature::Haar { rects, tilted }, Test::Below(threshold))
            if rects.iter().all(|one| one.weight.fract() == 0.0 && one.weight.abs() <= 64.0) =>
        {
            let (pairs, area) = (
                differences(rects, *tilted),
                ((model.window[0] - 2) * (model.window[1] - 2)) as f64,
            );
            // Sums that large are rounded by OpenCV's own `f32`.
            let largest: f64 = rects
                .iter()
                .map(|one| f64::from(one.weight.abs()) * (510 * one.rect[2] * one.rect[3]) as f64)
                .sum();
            for (coarse, unit) in [(0, 1.0), (1, f64::from(1 << shift))] {
                let threshold =
                    f64::from(threshold) * area * 65_536.0 / f64::from(DEVIATION_UNITS) / unit;
                let dropped = f64::from(coarse)
                    * pairs.iter().map(|&(_, factor)| f64::from(factor)).sum::<f64>()
                    + 4.0 * f64::from(f32::EPSILON) * largest / unit;
                let room = LARGEST_VALUE
                    / (magnitude(rects, *tilted) / unit + dropped).max(threshold.abs()).max(500.0);
                let (scale, table) = (room.floor(), 2 * usize::from(*tilted) + coarse as usize);
                if scale >= 1.0 && scale * dropped < 8000.0 {
                    for &(corners, factor) in &pairs {
                        filter.corners.extend(corners.map(|place| Corner::new(table, place)));
                        filter.factors.push((factor * (sign * scale) as i32) as i16);
                    }
                    return Decision::Haar {
                        terms: pairs.len(),
                        threshold: (sign * scale * threshold).round() as i16,
                        error: (scale * dropped + ROUNDING).ceil() as i16,
                    };
                }
            }
            Decision::Unsure
        }
        _ => Decision::Unsure,
    }
}

fn filter(model: &Model, stage: &Stage, shift: u32) -> Filter {
    let range = |tree: &[Node]| {
        let leaves = tree.iter().flat_map(|node| node.children).filter_map(|child| {
            if let Child::Leaf(value) = child { Some(f64::from(value)) } else { None }
        });
        leaves.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], leaf| {
            [low.min(leaf), high.max(leaf)]
        })
    };
    let ranges: Vec<_> = stage.trees.iter().map(|tree| range(tree)).collect();
    let total = |part: fn(&[f64; 2]) -> f64| ranges.iter().map(part).sum::<f64>();
    // Leaves count from their tree's lowest. Rounding them up adds at most one for each tree.
    let units =
        (LARGEST_VALUE - ranges.len() as f64).max(0.0) / total(|[low, high]| high - low).max(1e-30);
    let doubt = 1e-11 * total(|[low, high]| low.abs() + high.abs());
    let least = (f64::from(stage.threshold) - total(|[low, _]| *low) - doubt) * units;
    let enough = least + 2.0 * doubt * units + ranges.len() as f64 + 1.0;
    let mut filter =
        Filter { least: least.floor() as i16, enough: enough.ceil() as i16, ..Filter::default() };

    // Stumps go first. Those with equally many terms go together, which the processor predicts.
    let mut trees: Vec<_> = stage.trees.iter().zip(&ranges).collect();
    trees.sort_by_cached_key(|(tree, _)| match &model.features[tree[0].feature] {
        Feature::Haar { rects, tilted }
            if tree.len() == 1 && rects.iter().all(|one| one.weight.abs() <= 64.0) =>
        {
            (1, differences(rects, *tilted).len())
        }
        _ => (tree.len(), 0),
    });
    for (tree, [low, _]) in trees {
        let operand = |child| match child {
            Child::Leaf(value) => Operand::Leaf(((f64::from(value) - low) * units).ceil() as i16),
            Child::Node(slot) => Operand::Slot(slot),
        };
        for (slot, node) in tree.iter().enumerate().rev() {
            match (slot, node.children.map(operand)) {
                (0, [Operand::Leaf(left), Operand::Leaf(right)]) if model.is_haar => {
                    let (sign, gain) = (if left > right { -1.0 } else { 1.0 }, left.max(right));
                    match decision(model, node, shift, sign, &mut filter) {
                        Decision::Haar { terms, threshold, error } => {
                            filter.stumps.push(Stump { terms, threshold, error, gain })
                        }
                        _ => filter.least = filter.least.saturating_sub(gain),
                    }
                }
                (_, children) => {
                    let decision = decision(model, node, shift, 1.0, &mut filter);
                    filter.steps.push(Step { decision, children, slot });
                }
            }
        }
    }
    filter
}
