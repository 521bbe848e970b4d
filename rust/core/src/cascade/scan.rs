//! The whole detection: bands of each level are resized, integrated, filtered and decided.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::Simd;

use super::exact::Window;
use super::filter::{Sieve, Survivor};
use super::levels::{Level, levels};
use super::model::Model;
use super::planes::Planes;
use super::program::Program;
use super::resize::{Resizer, gray_row};
use super::{Hit, Options, group, xml};
use crate::error::ensure;
use crate::image::{ImageView, Integrals, Layout, MAX_ROW};
use crate::memory::Tally;
use crate::simd::vectorized;
use crate::{Deadline, Result, threads};

/// A band holds about this many pixels, and at least this many windows' heights.
const BAND_PIXELS: usize = 1 << 18;
const BAND_HEIGHTS: usize = 4;
/// A thread keeps its memory for the next call, unless its bands were larger than this.
const KEPT_PIXELS: usize = 1 << 21;

/// A Haar or LBP cascade. It is immutable, so one can serve many threads.
pub struct Cascade {
    model: Model,
    program: Program,
}

/// The result of [`Cascade::detect`].
pub struct Found {
    /// In OpenCV's order, and clipped to the image.
    pub hits: Vec<Hit>,
    /// The places, on all levels, at which a window fits.
    pub windows: u64,
}

#[derive(Default)]
struct Workspace {
    resizer: Resizer,
    integrals: Integrals<u32>,
    planes: Planes,
}

thread_local! {
    static WORKSPACE: Cell<Workspace> = Cell::default();
}

impl Cascade {
    /// Reads new or old XML, and checks all of it. The text may have up to 64 MiB.
    pub fn from_xml(bytes: &[u8]) -> Result<Self> {
        let model = xml::read(bytes).map_err(|error| match error {
            crate::Error::Model(cause) => crate::Error::Cascade(cause),
            other => other,
        })?;
        Ok(Self { program: Program::new(&model), model })
    }

    /// Width and height.
    pub fn window(&self) -> [usize; 2] {
        self.model.window
    }

    /// The number of stages.
    pub fn stages(&self) -> usize {
        self.model.stages.len()
    }

    /// Whether the features are Haar's, and not local binary patterns.
    pub fn is_haar(&self) -> bool {
        self.model.is_haar
    }

    /// OpenCV's `detectMultiScale`.
    ///
    /// Bands that have not been started when `deadline` passes are left out.
    pub fn detect(
        &self,
        image: ImageView,
        options: &Options,
        deadline: &Deadline,
    ) -> Result<Found> {
        let (width, height) = (image.width(), image.height());
        ensure!(
            width <= MAX_ROW,
            Argument,
            "the image is {width} pixels wide, over the limit of {MAX_ROW}"
        );
        let levels = levels(self.model.window, [width, height], options)?;
        let mut converted = Vec::new();
        let gray = if image.layout() == Layout::Gray {
            image
        } else {
            converted.resize(width * height, 0);
            vectorized!(_ => for (y, row) in converted.chunks_exact_mut(width).enumerate() {
                gray_row(image, y, row);
            });
            ImageView::new(&converted, width, height, Layout::Gray)?
        };
        let mut bands = Vec::new();
        for level in &levels {
            let most =
                (BAND_PIXELS / level.size[0]).max(BAND_HEIGHTS * self.model.window[1]) / level.step;
            let (all, count) = (level.windows[1], level.windows[1].div_ceil(most));
            bands.extend(
                (0..count).map(|band| (level, band * all / count..(band + 1) * all / count)),
            );
        }
        let tally = Tally::new(0);
        let scan = |(level, rows)| {
            let mut workspace = WORKSPACE.take();
            let hits = if deadline.has_passed() || !tally.has_room() {
                Vec::new()
            } else {
                vectorized!(simd => self.scan(simd, gray, level, rows, &mut workspace))
            };
            if workspace.integrals.sums.len() <= KEPT_PIXELS {
                WORKSPACE.set(workspace);
            }
            tally.add(hits.len());
            hits
        };
        let parts = threads::map(bands.into_iter(), scan);
        tally.check()?;
        let mut hits = group(parts.concat(), options.min_neighbors, 0.2);
        hits.retain_mut(|Hit { rect: [x, y, w, h], .. }| {
            (*w, *h) = ((*w).min(width as i64 - *x), (*h).min(height as i64 - *y));
            *w > 0 && *h > 0
        });
        Ok(Found {
            hits,
            windows: levels.iter().map(|level| (level.windows[0] * level.windows[1]) as u64).sum(),
        })
    }

    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        gray: ImageView,
        level: &Level,
        rows: Range<usize>,
        Workspace { resizer, integrals, planes }: &mut Workspace,
    ) -> Vec<Hit> {
        let (model, step) = (&self.model, level.step);
        let pixel_rows = rows.start * step..(rows.end - 1) * step + model.window[1];
        resizer.prepare(gray, level.size);
        integrals.start(level.size[0], pixel_rows.len(), model.is_haar, model.has_tilted);
        for y in pixel_rows {
            integrals.push(simd, resizer.row(simd, gray, y));
        }
        planes.prepare(simd, model, &self.program, integrals, step, [level.windows[0], rows.len()]);
        let survivors = Sieve::new(planes, &self.program).survivors(simd);
        let hit = |one: Survivor| {
            let weight = self.decide(integrals, step, &one)?;
            let [x, y] = [one.column, rows.start + one.row]
                .map(|index| ((index * step) as f32 * level.scale).round_ties_even() as i64);
            Some(Hit { rect: [x, y, level.sides[0], level.sides[1]], count: 1, weight })
        };
        survivors.into_iter().filter_map(hit).collect()
    }

    /// The last stage's sum, if OpenCV visits the window and it passes every stage.
    fn decide(
        &self,
        integrals: &Integrals<u32>,
        step: usize,
        &Survivor { column, row, doubts }: &Survivor,
    ) -> Option<f64> {
        let window =
            |column: usize| Window::new(&self.model, integrals, [column * step, row * step]);
        let own = window(column)?;
        let stages = self.model.stages.iter().enumerate();
        let mut open = stages
            .filter(|&(index, _)| doubts >> (index % 64) & 1 == 1 || index + 1 == self.stages());
        let weight = open.try_fold(0.0, |_, (_, stage)| own.pass(stage))?;
        // A window that fails the first stage makes OpenCV skip the next, unless it was skipped itself.
        // Only windows that passed look back, so no run of failures is walked twice.
        let fails_first = |&column: &usize| {
            window(column).is_some_and(|window| window.pass(&self.model.stages[0]).is_none())
        };
        ((0..column).rev().take_while(fails_first).count() % 2 == 0).then_some(weight)
    }
}
