//! Detection as the user sees it: options in, boxes out.

use super::group::group;
use super::model::SCALE_STEPS;
use super::plan::Sizes;
use super::scan::{Scan, Work};
use super::sieve::Sieve;
use super::{Model, SCORE_UNIT};
use crate::boost::Batch;
use crate::error::ensure;
use crate::image::planes::{COLOR_SOURCES, Grid};
use crate::image::{ImageView, Pyramid, Region, Resampler};
use crate::simd::{WIDEST, vectorized};
use crate::{Rect, Result, threads};

/// [`Model::score`] holds no more patches than this at once.
const SCORED_BYTES: usize = 64 << 20;

/// Settings of one detection. `None` stands for the model's own value.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Limits on a box's shorter side. A `min_size` below the model's window enlarges the image.
    pub min_size: Option<f64>,
    /// The upper limit; see `min_size`.
    pub max_size: Option<f64>,
    /// The part of the image to search; what lies outside the image is dropped.
    pub region: Option<Rect>,
    /// The ratio of one object size tried to the next.
    pub scale_step: Option<f64>,
    /// Only boxes that score above this are kept.
    pub threshold: Option<f64>,
    /// The share of object windows that early rejection may lose. Higher is faster.
    pub miss_rate: Option<f64>,
    /// Whether overlapping windows are merged.
    pub group: bool,
    /// Whether boxes are cut to the image or region.
    pub clip: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            min_size: None,
            max_size: None,
            region: None,
            scale_step: None,
            threshold: None,
            miss_rate: None,
            group: true,
            clip: true,
        }
    }
}

/// One object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    /// In pixels of the whole image, even if only a region was searched.
    pub rect: Rect,
    /// Higher is surer. [`Options::threshold`] applies to this.
    pub score: f64,
    /// An index into the model's classes.
    pub class: usize,
}

/// The result of [`Model::detect`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detections {
    /// Best first.
    pub objects: Vec<Detection>,
    /// What it took to find them.
    pub work: Work,
}

impl Options {
    fn check(&self) -> Result<()> {
        if let Some(size) = self.min_size {
            ensure!(
                (1.0..=f64::MAX).contains(&size),
                Argument,
                "min_size must be at least 1 pixel, not {size}"
            );
        }
        if let Some(size) = self.max_size {
            let least = self.min_size.unwrap_or(1.0);
            ensure!(
                size >= least,
                Argument,
                "max_size must be at least min_size ({least}), not {size}"
            );
        }
        if let Some(step) = self.scale_step {
            ensure!(
                SCALE_STEPS.contains(&step),
                Argument,
                "scale_step must be from 1.01 to 16, not {step}"
            );
        }
        ensure!(!self.threshold.is_some_and(f64::is_nan), Argument, "threshold must not be NaN");
        Ok(())
    }

    /// Brings a box within the size limits and then, if asked, within an image of `bounds`.
    fn confine(&self, rect: Rect, bounds: [f64; 2]) -> Rect {
        let least = self.min_size.unwrap_or(0.0);
        let growth = rect.size().clamp(least, self.max_size.unwrap_or(f64::MAX)) / rect.size();
        let mut edges: [f64; 4] =
            Rect::around(rect.middle(), [rect.width() * growth, rect.height() * growth]).into();
        for axis in (0..2).filter(|_| self.clip) {
            // What clipping takes below the smallest size is given back on the inner side.
            let least = least.max(1.0).min(bounds[axis]);
            edges[axis] = edges[axis].clamp(0.0, bounds[axis] - least);
            edges[axis + 2] = edges[axis + 2].clamp(least, bounds[axis]);
        }
        edges.into()
    }
}

/// The whole pixels of `image` that `region` touches.
fn pixels_in(region: Rect, image: ImageView) -> Result<[usize; 4]> {
    let Rect { left, top, right, bottom } = region;
    let (width, height) = (image.width(), image.height());
    ensure!(
        left < right
            && top < bottom
            && region.shared_area(&[0.0, 0.0, width as f64, height as f64].into()) > 0.0,
        Argument,
        "region ({left}, {top}, {right}, {bottom}) must be (left, top, right, bottom) and meet the {width}x{height} image"
    );
    Ok([
        left as usize,
        top as usize,
        (right.ceil() as usize).min(width),
        (bottom.ceil() as usize).min(height),
    ])
}

impl Model {
    pub(super) fn sizes(&self, options: &Options) -> Sizes {
        let limits = self.header.classes.iter().map(|class| {
            // One limit from the user overrides a model's other limit that contradicts it.
            let own_max =
                class.max_size.filter(|&own| options.min_size.is_none_or(|size| size <= own));
            let high = options.max_size.or(own_max).unwrap_or(f64::INFINITY);
            [options.min_size.unwrap_or(class.min_size.min(high)), high]
        });
        Sizes {
            limits: limits.collect(),
            step: options.scale_step.unwrap_or(self.header.scale_step),
            stretch: 1.0,
        }
    }

    /// Finds the objects in an image.
    ///
    /// # Errors
    /// If an option is out of range, if the smallest size would enlarge the image past
    /// [`MAX_PIXELS`](crate::image::MAX_PIXELS), or if over [`MAX_SURVIVORS`](crate::MAX_SURVIVORS)
    /// windows pass every stage.
    pub fn detect(&self, image: ImageView, options: &Options) -> Result<Detections> {
        options.check()?;
        let part = options
            .region
            .map_or(Ok([0, 0, image.width(), image.height()]), |region| pixels_in(region, image))?;
        let image = image.crop(part)?;
        let scan = Scan::new(self, image, &self.sizes(options), options.miss_rate)?;
        let (mut survivors, work) = scan.run(false, |_| true)?;
        survivors.sort_by_key(|survivor| (survivor.tag.class, std::cmp::Reverse(survivor.score)));

        let mut objects = Vec::new();
        for survivors in survivors.chunk_by(|a, b| a.tag.class == b.tag.class) {
            let class = &self.header.classes[survivors[0].tag.class];
            let windows: Vec<_> = (survivors.iter())
                .map(|survivor| Detection {
                    rect: scan.rect(survivor.tag, survivor.box_offsets),
                    score: f64::from(survivor.score) * SCORE_UNIT,
                    class: survivor.tag.class,
                })
                .collect();
            let found = if options.group { group(&windows, class) } else { windows };
            let threshold = options.threshold.unwrap_or(class.threshold);
            objects.extend(found.into_iter().filter(|object| object.score > threshold));
        }
        for object in &mut objects {
            let edges: [f64; 4] =
                options.confine(object.rect, [image.width() as f64, image.height() as f64]).into();
            object.rect = std::array::from_fn(|edge| edges[edge] + part[edge % 2] as f64).into();
        }
        objects.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(Detections { objects, work })
    }

    /// Detects in many images, with the same results as one call for each.
    pub fn detect_batch(&self, images: &[ImageView], options: &Options) -> Vec<Result<Detections>> {
        // A thread for each image wastes least, unless one image is a large part of the batch.
        let pixels = |image: &ImageView| image.width() * image.height();
        let fair_share = images.iter().map(pixels).sum::<usize>() / (2 * threads::count());
        let small = threads::map(images.iter(), |image| {
            (pixels(image) <= fair_share).then(|| self.detect(*image, options))
        });
        small
            .into_iter()
            .zip(images)
            .map(|(done, image)| done.unwrap_or_else(|| self.detect(*image, options)))
            .collect()
    }

    /// The score of each box as an object of a class, after all stages and with none rejecting.
    pub fn score(&self, image: ImageView, boxes: &[Rect], class: usize) -> Result<Vec<f64>> {
        ensure!(class < self.cascades.len(), Argument, "the model has no class {class}");
        let (spec, window) = (&self.header.classes[class], self.compiled[class].window);
        let bounds = Rect::from([0.0, 0.0, image.width() as f64, image.height() as f64]);
        for rect in boxes {
            ensure!(
                rect.width() >= 1.0
                    && rect.height() >= 1.0
                    && rect.shared_area(&bounds) > 0.0
                    && rect.area() < 1e12,
                Argument,
                "box {:?} must be (left, top, right, bottom), at least a pixel each way, and meet the image",
                <[f64; 4]>::from(*rect)
            );
        }
        let scale_of = |rect: &Rect| (rect.area() / (spec.object[0] * spec.object[1])).sqrt();
        let pyramid =
            Pyramid::new(image, self.header.color, boxes.iter().map(scale_of).fold(1.0, f64::max));
        let cells = window.cells();
        let grid = Grid {
            cells,
            lanes: 1,
            stride: (cells[0] * cells[1]).next_multiple_of(WIDEST) + WIDEST,
        };
        let (mut resampler, mut planes) =
            (Resampler::default(), vec![0; COLOR_SOURCES * grid.stride]);
        let (mut patches, mut scores) = (Vec::new(), Vec::with_capacity(boxes.len()));
        let never = vec![i16::MIN; self.cascades[class].ferns.len()];
        for boxes in boxes.chunks(SCORED_BYTES / window.patch_len()) {
            patches.clear();
            patches.reserve(boxes.len() * window.patch_len());
            for rect in boxes {
                let scale = scale_of(rect);
                let origin =
                    [0, 1].map(|axis| (rect.middle()[axis] / scale - cells[axis] as f64) / 2.0);
                let region = Region { scale: [scale; 2], origin, cells };
                vectorized!(simd => pyramid.sample(simd, region, grid, &mut resampler, &mut planes));
                for plane in planes.chunks_exact(grid.stride).take(window.sources()) {
                    patches.extend_from_slice(&plane[..grid.len()]);
                }
            }
            scores.extend(self.sift(&patches, class, &never)?);
        }
        Ok(scores
            .into_iter()
            .map(|score| f64::from(score.unwrap_or(i16::MIN)) * SCORE_UNIT)
            .collect())
    }

    /// The raw score of each patch, or `None` if a stage rejects it.
    pub fn classify(
        &self,
        patches: &[u8],
        class: usize,
        miss_rate: Option<f64>,
    ) -> Result<Vec<Option<i16>>> {
        ensure!(class < self.cascades.len(), Argument, "the model has no class {class}");
        self.sift(patches, class, self.cascades[class].reject(self.threshold_set(miss_rate)?))
    }

    fn sift(&self, patches: &[u8], class: usize, reject: &[i16]) -> Result<Vec<Option<i16>>> {
        const JOB_PATCHES: usize = 2048;
        let (compiled, cascade) = (&self.compiled[class], &self.cascades[class]);
        let len = compiled.window.patch_len();
        let mut scores = vec![None; compiled.window.count_patches(patches)?];
        threads::map(
            patches.chunks(JOB_PATCHES * len).zip(scores.chunks_mut(JOB_PATCHES)),
            |(patches, scores)| {
                let (mut sieve, mut batch) =
                    (Sieve::new(cascade, compiled, reject, false), Batch::default());
                for (index, patch) in patches.chunks_exact(len).enumerate() {
                    sieve.admit(index)[..len].copy_from_slice(patch);
                    sieve.run_full(&mut batch);
                }
                sieve.finish(&mut batch);
                sieve
                    .survivors
                    .iter()
                    .for_each(|survivor| scores[survivor.tag] = Some(survivor.score));
            },
        );
        Ok(scores)
    }
}
