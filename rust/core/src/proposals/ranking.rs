//! Orders the boxes of all hierarchies: those formed late come first, and near copies of a box
//! that has been listed wait, so that the first few hundred are diverse.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::search::Window;
use crate::simd::vectorized;

/// Later boxes are compared with only this many of the first.
const COMPARED: usize = 1536;
/// Boxes with a shorter side or a longer shape than these are seldom objects.
const LEAST_SIDE: f32 = 16.0;
const USUAL_ASPECT: f32 = 1.7;
/// An exact copy would wait this many times its own rank, and once more for each hierarchy.
const COPY_DELAY: f32 = 8.0;

pub(super) fn ranked(hierarchies: impl Iterator<Item = Vec<Window>>, seed: u64) -> Vec<Window> {
    let (mut random, mut all) = (Pcg64Mcg::seed_from_u64(seed), Vec::new());
    let mut delay = COPY_DELAY;
    for boxes in hierarchies {
        delay += 1.0;
        for (depth, &window) in (1u32..).zip(boxes.iter().rev()) {
            let [width, height] =
                [window[2] - window[0], window[3] - window[1]].map(|side| side as f32);
            let oddness = (width.max(height) / width.min(height) / USUAL_ASPECT).max(1.0)
                * (LEAST_SIDE / width.min(height)).max(1.0);
            all.push((
                (depth as f32 * oddness * oddness * random.random_range(0.3..1.0)).to_bits(),
                window,
            ));
        }
    }
    all.sort_unstable();
    let mut seen = HashSet::new();
    all.retain(|&(_, window)| seen.insert(window));

    // Each entry: its rank now and at first, and how many listed boxes it has been compared with.
    let mut queue: BinaryHeap<_> =
        all.into_iter().map(|(rank, window)| Reverse((rank, rank, 0, window))).collect();
    let (mut listed, mut edges) = (Vec::new(), [const { Vec::<f32>::new() }; 4]);
    vectorized!(_ => while let Some(Reverse((rank, first, compared, window))) = queue.pop() {
        let [left, top, right, bottom] = window.map(|edge| edge as f32);
        let [lefts, tops, rights, bottoms] = edges.each_ref().map(|edges| &edges[compared..]);
        let mut nearest = 0u32;
        for (((&l, &t), &r), &b) in lefts.iter().zip(tops).zip(rights).zip(bottoms) {
            let shared = (r.min(right) - l.max(left)).max(0.0) * (b.min(bottom) - t.max(top)).max(0.0);
            nearest = nearest.max((shared / ((r - l) * (b - t) + (right - left) * (bottom - top) - shared)).to_bits());
        }
        let delayed = (f32::from_bits(first) * (1.0 + delay * f32::from_bits(nearest).powi(4))).to_bits();
        if delayed > rank {
            queue.push(Reverse((delayed, first, edges[0].len(), window)));
            continue;
        }
        listed.push(window);
        if listed.len() <= COMPARED {
            edges.iter_mut().zip([left, top, right, bottom]).for_each(|(edges, edge)| edges.push(edge));
        }
    });
    listed
}
