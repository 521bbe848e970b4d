//! Plain sums: branch on the top and bottom edge only, and let Kadane's scan find left and right
//! (An, Peursum, Liu and Venkatesh, 2009).
//!
//! Horizontal edges are grouped into a tree of [`Band`]s, eight parts to each. A step bounds all 64
//! pairs of parts of a top and a bottom band in one vector scan. At the leaves that is Kadane's
//! exhaustive search, so a map that allows no pruning costs little more than that.

mod band;

use std::sync::OnceLock;

use self::band::{Band, PARTS};
use super::boxes::one_by_one;
use super::weights::{best_run, check_sum};
use super::{Found, Limits, Map, Open, Options, Queue, Space, Sum, Weight, Window, best_boxes};
use crate::{Deadline, Result, threads};

/// The first pass over the map makes at most this many parts. Finer ones are made on demand.
const FIRST_PARTS: usize = 128;
/// Maps with this many pixels are shared among threads.
const PARALLEL_PIXELS: usize = 1 << 20;
const PARALLEL_STEPS: usize = 32;
/// A score this far below the largest running sum may be rounding error.
const RELIABLE: f64 = 1e-9;

/// Bands of one level of the tree. Level 0 has single edges as parts.
#[derive(Clone, Copy)]
struct Pair {
    level: usize,
    top: usize,
    bottom: usize,
}

struct Rows<'a, T> {
    map: Map<'a, T>,
    levels: Vec<Vec<OnceLock<Band>>>,
    /// The largest running sum of a column.
    magnitude: f64,
    floor: f64,
    /// The top and bottom edge of the best box.
    best: Option<[usize; 2]>,
}

fn edges_in_part(level: usize) -> usize {
    PARTS.pow(level as u32)
}

impl<'a, T: Weight> Rows<'a, T> {
    fn new(map: Map<'a, T>, floor: f64) -> Result<Self> {
        let edges = map.height + 1;
        let root =
            (1..).find(|&level| edges.div_ceil(edges_in_part(level)) <= FIRST_PARTS).unwrap_or(1);
        let count = |level| edges.div_ceil(edges_in_part(level + 1));
        let mut levels: Vec<Vec<_>> =
            (0..root).map(|level| (0..count(level)).map(|_| OnceLock::new()).collect()).collect();
        let (roots, magnitude) =
            Band::stack(map, edges_in_part(root), map.values.len() >= PARALLEL_PIXELS);
        check_sum(magnitude * map.width as f64)?;
        levels.push(roots.into_iter().map(OnceLock::from).collect());
        Ok(Self { map, levels, magnitude, floor, best: None })
    }

    fn band(&self, level: usize, index: usize) -> &Band {
        self.levels[level][index].get_or_init(|| {
            let start = self.band(level + 1, index / PARTS).sums_at(index % PARTS).collect();
            Band::new(self.map, index * edges_in_part(level + 1), edges_in_part(level), start)
        })
    }

    /// The best box between two edges, without top and bottom rows that add nothing.
    fn finish(&self, [mut top, mut bottom]: [usize; 2]) -> (Window, f64) {
        let sums = |edge: usize| self.band(0, edge / PARTS).sums_at(edge % PARTS);
        let (left, right, score) =
            best_run(sums(bottom).zip(sums(top)).map(|(below, above)| below - above));
        let is_blank = |y: usize| {
            self.map.row(y)[left as usize..right as usize]
                .iter()
                .all(|&weight| weight.into() == 0.0)
        };
        while top + 1 < bottom && is_blank(top) {
            top += 1;
        }
        while top + 1 < bottom && is_blank(bottom - 1) {
            bottom -= 1;
        }
        ([left, top as u32, right, bottom as u32], score)
    }

    fn search(&mut self, options: &Options, deadline: &Deadline) -> Found {
        let level = self.levels.len() - 1;
        let pairs = (0..self.levels[level].len())
            .flat_map(|bottom| (0..=bottom).map(move |top| Pair { level, top, bottom }));
        let mut parts = Vec::new();
        self.split(
            &pairs.map(|set| Open { bound: f64::INFINITY, size: 0, set }).collect::<Vec<_>>(),
            &mut parts,
        );
        let mut queue = Queue::new::<Self>(parts);
        let stop = queue.run(self, options.budget, deadline);
        Found::new(self.best.map(|edges| self.finish(edges)), &queue, stop)
    }
}

impl<T: Weight> Space for Rows<'_, T> {
    type Set = Pair;

    fn batch(&self) -> usize {
        if self.map.values.len() >= PARALLEL_PIXELS { PARALLEL_STEPS } else { 1 }
    }

    fn floor(&self) -> f64 {
        self.floor
    }

    fn split(&mut self, sets: &[Open<Pair>], parts: &mut Vec<Open<Pair>>) {
        let parallel = self.batch() > 1;
        if parallel {
            // Otherwise a thread would wait while another builds the band that both need.
            let mut needed: Vec<_> = sets
                .iter()
                .flat_map(|Open { set, .. }| [(set.level, set.top), (set.level, set.bottom)])
                .collect();
            needed.retain(|&(level, index)| self.levels[level][index].get().is_none());
            needed.sort_unstable();
            needed.dedup();
            threads::map(needed.into_iter(), |(level, index)| _ = self.band(level, index));
        }
        let scan = |Open { set, .. }: &Open<Pair>| {
            self.band(set.level, set.top).bounds(self.band(set.level, set.bottom))
        };
        for (Open { set, .. }, bounds) in
            sets.iter().zip(threads::map_if(parallel, sets.iter(), scan))
        {
            let last = self.map.height / edges_in_part(set.level);
            for (top, bounds) in (set.top * PARTS..).zip(bounds) {
                for (bottom, bound) in (set.bottom * PARTS..=last).zip(bounds) {
                    if bound <= self.floor || top > bottom {
                        continue;
                    } else if let Some(level) = set.level.checked_sub(1) {
                        parts.push(Open {
                            bound,
                            size: level as u64,
                            set: Pair { level, top, bottom },
                        });
                    } else if top < bottom {
                        self.best = Some([top, bottom]);
                        self.floor = bound + 8.0 * f64::EPSILON * bound.abs();
                    }
                }
            }
        }
    }
}

/// The best box, and whether its score stands clear of rounding error.
fn search<T: Weight>(map: Map<T>, options: &Options, deadline: &Deadline) -> Result<(Found, bool)> {
    // The worst case grows with the square of the height.
    if 2 * map.height > 3 * map.width {
        let columns = (0..map.width).flat_map(|x| map.values[x..].iter().step_by(map.width));
        let turned: Vec<T> = columns.copied().collect();
        let (found, reliable) =
            search(Map::new(&turned, map.height, map.width)?, options, deadline)?;
        let window = found.window.map(|[left, top, right, bottom]| [top, left, bottom, right]);
        return Ok((Found { window, ..found }, reliable));
    }
    let mut rows = Rows::new(map, options.min_score)?;
    let found = rows.search(options, deadline);
    Ok((found, rows.floor.abs() >= RELIABLE * rows.magnitude))
}

/// The search for maps in which vast negative weights, or `taken` boxes, forbid some pixels.
fn search_around<T: Weight>(
    map: Map<T>,
    taken: &[Window],
    options: &Options,
    deadline: &Deadline,
) -> Result<Found> {
    let mut weights: Vec<f64> = map.values.iter().map(|&weight| weight.into()).collect();
    for window in taken {
        let [left, top, right, bottom] = window.map(|edge| edge as usize);
        weights
            .chunks_exact_mut(map.width)
            .take(bottom)
            .skip(top)
            .for_each(|row| row[left..right].fill(f64::NEG_INFINITY));
    }
    let gain: f64 = weights.iter().map(|weight| weight.max(0.0)).sum();
    if gain > 0.0 {
        weights.iter_mut().for_each(|weight| *weight = weight.max(-2.0 * gain));
        return Ok(search(Map::new(&weights, map.width, map.height)?, options, deadline)?.0);
    }
    // With nothing to gain, one pixel is best.
    let mut found = Found::NOTHING;
    for (index, &score) in weights.iter().enumerate() {
        if score > found.score.max(options.min_score) {
            let [x, y] = [(index % map.width) as u32, (index / map.width) as u32];
            (found.window, found.score) = (Some([x, y, x + 1, y + 1]), score);
        }
    }
    Ok(found)
}

/// The boxes with the largest sums: [`best_boxes`] of a [`Sum`], by the fastest way.
pub fn best_sums<T: Weight>(
    map: Map<T>,
    options: &Options,
    deadline: &Deadline,
) -> Result<Vec<Found>> {
    if options.limits != Limits::default() || map.values.is_empty() {
        return best_boxes(&Sum::new(map)?, options, deadline);
    }
    options.check()?;
    one_by_one(options, |taken| {
        if taken.is_empty()
            && let (found, true) = search(map, options, deadline)?
        {
            return Ok(found);
        }
        search_around(map, taken, options, deadline)
    })
}
