//! Plain sums: branch on the top and bottom edge only, and let Kadane's scan find left and right
//! (An, Peursum, Liu and Venkatesh, 2009).
//!
//! Horizontal edges are grouped into a tree of [`Band`]s, eight parts to each. A step bounds all 64
//! pairs of parts of a top and a bottom band in one vector scan. At the leaves that is Kadane's
//! exhaustive search, which a sketch in small integers spares for nearly all pairs. So
//! even a map that allows no pruning is searched faster than by that.

mod band;
mod fenced;
mod sketch;

use std::sync::OnceLock;

use self::band::{Band, PARTS};
use self::fenced::{Fenced, best_pixel};
use super::boxes::one_by_one;
use super::weights::{best_run, check_sum, larger};
use super::{Found, Limits, Map, Open, Options, Queue, Space, Sum, Weight, Window, best_boxes};
use crate::{Deadline, Result, check_memory, threads};

/// The first pass over the map makes at most this many parts. Finer ones are made on demand.
const FIRST_PARTS: usize = 128;
/// Maps with this many pixels are shared among threads.
const PARALLEL_PIXELS: usize = 1 << 20;
const PARALLEL_STEPS: usize = 32;
/// A score this far below the largest running sum has lost digits to vast weights.
const PRECISE: f64 = 1e-6;
/// Sketches pay once bands are scanned repeatedly, which this many steps suggest.
const STEPS_BEFORE_SKETCHES: usize = 16;
/// They help only if the best score so far is at least this many of their units.
const LEAST_UNITS: f64 = 64.0;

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
    /// That of the sketches, once the roots have been bounded.
    unit: f64,
    steps: usize,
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
        Ok(Self { map, levels, magnitude, floor, best: None, unit: f64::INFINITY, steps: 0 })
    }

    fn band(&self, level: usize, index: usize) -> &Band {
        self.levels[level][index].get_or_init(|| {
            let start = self.band(level + 1, index / PARTS).sums_at(index % PARTS).collect();
            Band::new(self.map, index * edges_in_part(level + 1), edges_in_part(level), start)
        })
    }

    /// The bounds of a pair's parts, which are exact for single edges, unless none is of interest.
    fn scan(&self, &Open { set, bound, .. }: &Open<Pair>) -> Option<[[f64; PARTS]; PARTS]> {
        let [top, bottom] = [set.top, set.bottom].map(|index| self.band(set.level, index));
        let score = if self.best.is_some() { self.floor } else { bound };
        if self.steps >= STEPS_BEFORE_SKETCHES
            && self.unit.is_normal()
            && score >= LEAST_UNITS * self.unit
        {
            let rough = top.rough_bounds(bottom, self.unit);
            let highest = rough.as_flattened().iter().fold(0.0, |most, &one| larger(one, most));
            if highest <= self.floor {
                return None;
            } else if set.level > 0 && highest.is_finite() {
                return Some(rough);
            }
        }
        Some(top.bounds(bottom))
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
        (self.unit, self.steps) = (sketch::unit(self.magnitude, queue.bound()), 0);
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
        let scans = threads::map_if(parallel, sets.iter(), |open| self.scan(open));
        self.steps += sets.len();
        for (Open { set, .. }, bounds) in sets.iter().zip(scans) {
            let Some(bounds) = bounds else { continue };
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

fn turned<T: Weight>(map: Map<T>) -> Vec<T> {
    // A strip of rows stays in the cache while its columns are read.
    const STRIP: usize = 16;
    let mut turned = vec![map.values[0]; map.values.len()];
    for (strip, rows) in map.values.chunks(STRIP * map.width).enumerate() {
        for (x, column) in turned.chunks_exact_mut(map.height).enumerate() {
            for (out, row) in column[strip * STRIP..].iter_mut().zip(rows.chunks_exact(map.width)) {
                *out = row[x];
            }
        }
    }
    turned
}

/// The best box, and its score as a share of the largest running sum.
fn search<T: Weight>(map: Map<T>, options: &Options, deadline: &Deadline) -> Result<(Found, f64)> {
    // The worst case grows with the square of the height.
    if 2 * map.height > 3 * map.width {
        check_memory(size_of_val(map.values) as f64)?;
        let (found, share) =
            search(Map::new(&turned(map), map.height, map.width)?, options, deadline)?;
        let window = found.window.map(|[left, top, right, bottom]| [top, left, bottom, right]);
        return Ok((Found { window, ..found }, share));
    }
    let mut rows = Rows::new(map, options.min_score)?;
    let found = rows.search(options, deadline);
    Ok((found, if rows.magnitude > 0.0 { rows.floor.abs() / rows.magnitude } else { 1.0 }))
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
    let mut fenced = None;
    one_by_one(options, |taken| {
        if taken.is_empty()
            && let (found, PRECISE..) = search(map, options, deadline)?
        {
            return Ok(found);
        }
        let fenced = match &mut fenced {
            Some(fenced) => fenced,
            empty => empty.insert(Fenced::new(map)?),
        };
        if let Some(&window) = taken.last() {
            fenced.forbid(window);
        }
        if fenced.gains == 0 {
            return Ok(best_pixel(map, taken, options.min_score));
        }
        fenced.search(options, deadline)
    })
}
