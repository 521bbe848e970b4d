//! Runs a model over the tiles of an image, in parallel.

use std::cell::RefCell;

use super::plan::{Plan, Positions, Sizes, Tile};
use super::sieve::{Sieve, Survivor};
use super::{BOX_UNIT, Model, dense};
use crate::boost::kernel::Stages;
use crate::boost::{Batch, Fern, LANES};
use crate::image::planes::{Grid, PLANE_COUNT, PlaneSet, derive};
use crate::image::{ImageView, Pyramid, Resampler};
use crate::memory::Tally;
use crate::simd::{Scratch, vectorized};
use crate::{Rect, Result, threads};

/// Ferns that run on adjacent windows before the survivors are packed.
const DENSE_FERNS: usize = 56;

/// What a scan had to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Windows that were looked at, over all levels and classes.
    pub windows: u64,
    /// Ferns that the windows needed until they were decided.
    pub evaluations: u64,
}

/// The place of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    pub class: usize,
    pub level: usize,
    pub y: i64,
    pub x: i64,
}

/// Buffers that outlive a call, since faulting in fresh pages would take as long as a scan.
#[derive(Default)]
struct Buffers {
    resampler: Resampler,
    planes: Scratch,
    batch: Batch,
}

thread_local! {
    static BUFFERS: RefCell<Buffers> = RefCell::default();
}

pub(super) struct Scan<'a> {
    model: &'a Model,
    plan: Plan,
    threshold_set: usize,
    /// The ferns of each class that run on tiles, and the planes that they read.
    heads: Vec<(&'a [Fern], PlaneSet)>,
    image: ImageView<'a>,
}

impl<'a> Scan<'a> {
    pub fn new(
        model: &'a Model,
        image: ImageView<'a>,
        sizes: &Sizes,
        miss_rate: Option<f64>,
    ) -> Result<Self> {
        crate::check_environment()?;
        let threshold_set = model.threshold_set(miss_rate)?;
        let plan = Plan::new(&model.header.classes, [image.width(), image.height()], sizes)?;
        let heads = model.cascades.iter().map(|cascade| {
            let ferns = &cascade.ferns[..cascade.ferns.len().min(DENSE_FERNS)];
            (ferns, Fern::planes(ferns))
        });
        Ok(Self { model, plan, threshold_set, heads: heads.collect(), image })
    }

    /// The object's box in a window, moved by the regressed `offsets`.
    pub fn rect(&self, spot: Spot, offsets: [i16; 4]) -> Rect {
        let (class, scale) =
            (&self.model.header.classes[spot.class], self.plan.levels[spot.level].scale);
        // No trained model comes near this limit; it keeps any model's boxes of a sane size.
        let offsets = offsets.map(|offset| (f64::from(offset) * BOX_UNIT).clamp(-2.0, 2.0));
        let middle = [0, 1].map(|axis| {
            let corner = 2 * [spot.x, spot.y][axis] + class.window[axis] as i64 / 2;
            (corner as f64 + offsets[axis] * class.object[axis]) * scale[axis]
        });
        Rect::around(
            middle,
            [0, 1].map(|axis| class.object[axis] * offsets[2 + axis].exp() * scale[axis]),
        )
    }

    /// The windows that are `wanted` and pass every stage, in order of place.
    pub fn run(
        &self,
        keep_patches: bool,
        wanted: impl Fn(Spot) -> bool + Sync,
    ) -> Result<(Vec<Survivor<Spot>>, Work)> {
        let Some(coarsest) = self.plan.levels.last() else {
            return Ok(Default::default());
        };
        let Model { header, cascades, compiled } = self.model;
        let pyramid =
            Pyramid::new(self.image, header.color, coarsest.scale[0].max(coarsest.scale[1]));
        let tally = Tally::new(if keep_patches { compiled[0].window.patch_len() } else { 0 });
        let parts = threads::share(self.plan.tiles.iter(), |tiles| {
            let mut sieves: Vec<_> = (cascades.iter().zip(compiled))
                .map(|(cascade, compiled)| {
                    Sieve::new(cascade, compiled, cascade.reject(self.threshold_set), keep_patches)
                })
                .collect();
            let mut work = Work::default();
            let mut counted = 0;
            let mut count = |sieves: &[Sieve<Spot>]| {
                let all = sieves.iter().map(|sieve| sieve.survivors.len()).sum();
                tally.add(all - std::mem::replace(&mut counted, all));
            };
            BUFFERS.with_borrow_mut(|buffers| {
                for tile in tiles.take_while(|_| tally.has_room()) {
                    self.run_tile(&pyramid, tile, buffers, &mut sieves, &mut work, &wanted);
                    count(&sieves);
                }
                sieves.iter_mut().for_each(|sieve| sieve.finish(&mut buffers.batch));
            });
            count(&sieves);
            (sieves, work)
        });
        tally.check()?;
        let (mut survivors, mut total) = (Vec::new(), Work::default());
        for (sieves, work) in parts {
            total.windows += work.windows;
            total.evaluations +=
                work.evaluations + sieves.iter().map(|sieve| sieve.evaluations).sum::<u64>();
            survivors.extend(sieves.into_iter().flat_map(|sieve| sieve.survivors));
        }
        survivors.sort_unstable_by_key(|survivor| survivor.tag);
        Ok((survivors, total))
    }

    fn run_tile(
        &self,
        pyramid: &Pyramid,
        tile: &Tile,
        Buffers { resampler, planes, batch }: &mut Buffers,
        sieves: &mut [Sieve<Spot>],
        work: &mut Work,
        wanted: &impl Fn(Spot) -> bool,
    ) {
        let (classes, [left, top]) = (
            &self.plan.levels[tile.level].classes,
            tile.positions.each_ref().map(|range| range.start),
        );
        let cells = tile.region.cells;
        // An odd number of cache lines between planes spreads them over the cache's sets.
        let grid = Grid {
            cells,
            lanes: 1,
            stride: (((cells[0] * cells[1]).div_ceil(LANES) + 1) | 1) * LANES,
        };
        let planes = planes.bytes(PLANE_COUNT * grid.stride);
        let set =
            classes.iter().fold(PlaneSet::default(), |set, (class, _)| set | self.heads[*class].1);
        vectorized!(simd => pyramid.sample(simd, tile.region, grid, resampler, planes));
        vectorized!(_ => derive(grid, set, planes));

        let mut offsets = Vec::new();
        for &(class, ref positions) in classes {
            let positions: Positions = [0, 1].map(|axis| {
                let (own, all) = (&tile.positions[axis], &positions[axis]);
                own.start.max(all.start) - own.start..own.end.min(all.end) - own.start
            });
            if positions.iter().any(|range| range.is_empty()) {
                continue;
            }
            let cascade = &self.model.cascades[class];
            let ferns: Vec<_> = self.heads[class].0.iter().map(|fern| fern.place(grid)).collect();
            let stages = Stages {
                ferns: &ferns,
                outputs: &cascade.outputs,
                reject: cascade.reject(self.threshold_set),
            };
            offsets.clear();
            work.evaluations += vectorized!(simd => dense::filter(simd, grid, planes, stages, &positions, &mut offsets));
            work.windows +=
                positions.iter().map(|range| (range.end - range.start) as u64).product::<u64>();
            let window = self.model.compiled[class].window;
            for &offset in &offsets {
                let (x, y) = (left + (offset % cells[0]) as i64, top + (offset / cells[0]) as i64);
                let spot = Spot { class, level: tile.level, x, y };
                if wanted(spot) {
                    // The sieve counts these ferns again.
                    work.evaluations -= ferns.len() as u64;
                    dense::cut_patch(grid, planes, offset, window, sieves[class].admit(spot));
                    sieves[class].run_full(batch);
                }
            }
        }
    }
}
