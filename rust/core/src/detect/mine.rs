//! Finds hard negatives by running the scanner itself over pictures of background.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::scan::{Scan, Spot};
use super::{Model, Options};
use crate::error::ensure;
use crate::image::ImageView;
use crate::{Rect, Result, threads};

/// An image, with the parts of it that are not background.
#[derive(Clone)]
pub struct Background<'a> {
    /// The picture as it is, before `variant` changes it.
    pub image: ImageView<'a>,
    /// Windows that overlap one of these by more than [`Mining::overlap`] are no negatives.
    pub objects: Vec<Rect>,
    /// The same, and neither are windows that lie mostly inside one of these.
    pub ignored: Vec<Rect>,
    /// How to look at it this time.
    pub variant: Variant,
}

/// One of the many ways to look at a background, each of which shows other windows.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    /// Swaps rows and columns.
    pub transpose: bool,
    /// Reverses the image across and down, before any transposition.
    pub flip: [bool; 2],
    /// The smallest and largest object size to scan for.
    pub sizes: [f64; 2],
    /// Widens every window by this factor.
    pub stretch: f64,
    /// Values, from 0 to 1, are raised to this power and then multiplied by `gain`.
    pub gamma: f64,
    /// See `gamma`.
    pub gain: f64,
    /// Fixes which windows are taken.
    pub seed: u64,
}

/// Which of the surviving windows [`Model::mine`] takes.
#[derive(Clone, Copy, Debug)]
pub struct Mining {
    /// The chance with which each surviving window is taken.
    pub keep: f64,
    /// The most windows taken from one background.
    pub limit: usize,
    /// The most that a negative may overlap an object, as intersection over union.
    pub overlap: f64,
}

/// Hard negatives.
#[derive(Default)]
pub struct Mined {
    /// End to end.
    pub patches: Vec<u8>,
    /// The raw score of each patch, in steps of [`SCORE_UNIT`](super::SCORE_UNIT).
    pub scores: Vec<i16>,
    /// How many windows were scanned.
    pub windows: u64,
    /// How many would have been taken without the limit.
    pub found: u64,
}

impl Variant {
    fn apply(&self, image: ImageView) -> Vec<u8> {
        match image.layout().bytes() {
            1 => self.apply_to::<1>(image),
            3 => self.apply_to::<3>(image),
            _ => self.apply_to::<4>(image),
        }
    }

    fn apply_to<const BYTES: usize>(&self, image: ImageView) -> Vec<u8> {
        let tone: [u8; 256] = std::array::from_fn(|value| {
            ((value as f64 / 255.0).powf(self.gamma) * self.gain * 255.0).round() as u8
        });
        let (width, height) = (image.width(), image.height());
        let (mut pixels, mut row) = (vec![[0; BYTES]; width * height], vec![[0; BYTES]; width]);
        for y in 0..height {
            let source = image.row(if self.flip[1] { height - 1 - y } else { y });
            for (out, &value) in row.as_flattened_mut().iter_mut().zip(source) {
                *out = tone[usize::from(value)];
            }
            if self.flip[0] {
                row.reverse();
            }
            if self.transpose {
                pixels
                    .chunks_exact_mut(height)
                    .zip(&row)
                    .for_each(|(column, pixel)| column[y] = *pixel);
            } else {
                pixels[y * width..][..width].copy_from_slice(&row);
            }
        }
        pixels.into_flattened()
    }

    /// Where a box of the original image ends up.
    fn moved(&self, rect: &Rect, image: ImageView) -> Rect {
        let (mut middle, mut size) = (rect.middle(), [rect.width(), rect.height()]);
        for (axis, length) in [image.width(), image.height()].into_iter().enumerate() {
            if self.flip[axis] {
                middle[axis] = length as f64 - middle[axis];
            }
        }
        if self.transpose {
            middle.reverse();
            size.reverse();
        }
        Rect::around(middle, size)
    }

    /// A number from 0 to 1 that depends on the seed and the window alone.
    fn lot(&self, spot: Spot) -> f64 {
        let place = (spot.level as u64) << 52 ^ (spot.y as u64) << 26 ^ spot.x as u64;
        Pcg64Mcg::seed_from_u64(self.seed ^ place).random()
    }
}

impl Model {
    /// Collects background windows that pass every stage of this one-class model.
    pub fn mine(&self, backgrounds: &[Background], mining: Mining) -> Result<Mined> {
        ensure!(self.cascades.len() == 1, Argument, "mining needs a model of one class");
        let parts =
            threads::map(backgrounds.iter(), |background| self.mine_one(background, mining));
        let mut all = Mined::default();
        for part in parts {
            let part = part?;
            all.patches.extend(part.patches);
            all.scores.extend(part.scores);
            all.windows += part.windows;
            all.found += part.found;
        }
        Ok(all)
    }

    fn mine_one(&self, background: &Background, mining: Mining) -> Result<Mined> {
        let Background { image, variant, .. } = *background;
        ensure!(
            variant.sizes[0] >= 1.0 && (0.5..=2.0).contains(&variant.stretch),
            Argument,
            "a variant needs sizes of at least 1 and a stretch from 0.5 to 2"
        );
        let moved = |rects: &[Rect]| {
            rects.iter().map(|rect| variant.moved(rect, image)).collect::<Vec<_>>()
        };
        let (objects, ignored) = (moved(&background.objects), moved(&background.ignored));
        let pixels = variant.apply(image);
        let [width, height] = if variant.transpose {
            [image.height(), image.width()]
        } else {
            [image.width(), image.height()]
        };
        let mut sizes = self.sizes(&Options::default());
        (sizes.limits[0], sizes.stretch) = (variant.sizes, variant.stretch);
        let scan =
            Scan::new(self, ImageView::new(&pixels, width, height, image.layout())?, &sizes, None)?;

        let (mut survivors, work) = scan.run(true, |spot| {
            if mining.keep < 1.0 && variant.lot(spot) >= mining.keep {
                return false;
            }
            let rect = scan.rect(spot, [0; 4]);
            objects.iter().chain(&ignored).all(|other| rect.overlap(other) <= mining.overlap)
                && ignored.iter().all(|other| rect.shared_area(other) < 0.5 * rect.area())
        })?;
        let found = survivors.len() as u64;
        if survivors.len() > mining.limit {
            survivors.sort_by_cached_key(|survivor| variant.lot(survivor.tag).to_bits());
            survivors.truncate(mining.limit);
        }
        Ok(Mined {
            patches: survivors
                .iter()
                .map(|survivor| &survivor.patch[..])
                .collect::<Vec<_>>()
                .concat(),
            scores: survivors.iter().map(|survivor| survivor.score).collect(),
            windows: work.windows,
            found,
        })
    }
}
