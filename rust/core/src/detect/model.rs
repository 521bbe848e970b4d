//! What a detector consists of, and the checks that make any accepted one safe to run.

use serde::{Deserialize, Serialize};

use crate::boost::{Fern, LEAVES, PlacedFern, Window};
use crate::error::ensure;
use crate::image::planes::PlaneSet;
use crate::{Error, Result};

/// The score that one step of a fern's output stands for.
pub const SCORE_UNIT: f64 = 1.0 / 64.0;
/// The same for box outputs: in widths or heights for shifts, in natural logs for sizes.
pub const BOX_UNIT: f64 = 1.0 / 1024.0;
/// The scan counts four windows' evaluations in 16 bits.
pub const MAX_FERNS: usize = 16_000;
const MAX_CLASSES: usize = 256;
const MAX_MISS_RATES: usize = 32;
pub(super) const SCALE_STEPS: std::ops::RangeInclusive<f64> = 1.01..=16.0;

/// Everything about a model but its tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// Whether windows carry chroma.
    pub color: bool,
    /// The default ratio of one object size to the next, from 1.01 to 16.
    pub scale_step: f64,
    /// The miss rates that have a set of thresholds, rising.
    pub miss_rates: Vec<f64>,
    /// The one in use by default.
    pub miss_rate: f64,
    /// From 1 to 256.
    pub classes: Vec<Class>,
    /// Free-form facts about the training.
    pub info: serde_json::Map<String, serde_json::Value>,
}

/// The geometry and defaults of one class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Class {
    /// The class's name.
    pub label: String,
    /// Width and height of the window in pixels.
    pub window: [usize; 2],
    /// Width and height of the object's box, which is centred in the window.
    pub object: [f64; 2],
    /// The share of the object's box that may lie beyond an edge of the image.
    pub overhang: f64,
    /// The default lower limit on a box's shorter side, in image pixels.
    pub min_size: f64,
    /// The default upper limit, if there is one.
    pub max_size: Option<f64>,
    /// By default, only boxes that score above this are kept.
    pub threshold: f64,
    /// Boxes that overlap by more than this are one object.
    pub overlap: f64,
    /// Whether a box inside another can be an object of its own.
    #[serde(default)]
    pub nested: bool,
    /// What a box gains for each e-fold of windows that agree on it.
    pub support: f64,
}

/// The tables of one class.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cascade {
    /// One for each stage, in order.
    pub ferns: Vec<Fern>,
    /// For each stage, what each leaf adds to the score, in steps of [`SCORE_UNIT`].
    pub outputs: Vec<[i8; LEAVES]>,
    /// For each miss rate and then each stage, the score at or below which a window is rejected.
    pub reject: Vec<i16>,
    /// The ferns that move a survivor's box.
    pub box_ferns: Vec<Fern>,
    /// For each box fern: shift across and down, then growth in width and height.
    pub box_outputs: Vec<[[i8; LEAVES]; 4]>,
}

/// A cascade laid out for batches.
pub(super) struct Compiled {
    pub window: Window,
    pub ferns: Vec<PlacedFern>,
    pub box_ferns: Vec<PlacedFern>,
    pub planes: PlaneSet,
}

/// A trained detector of one or more classes.
pub struct Model {
    pub(super) header: Header,
    pub(super) cascades: Vec<Cascade>,
    pub(super) compiled: Vec<Compiled>,
}

impl Model {
    /// Checks every value; `cascades` follows the order of `header.classes`.
    pub fn new(header: Header, cascades: Vec<Cascade>) -> Result<Self> {
        header.check()?;
        ensure!(cascades.len() == header.classes.len(), Model, "each class needs one cascade");
        let compile = |(class, cascade): (&Class, &Cascade)| {
            let window = class.check(header.color)?;
            cascade.check(window, header.miss_rates.len())?;
            let place =
                |ferns: &[Fern]| ferns.iter().map(|fern| fern.place(window.batch_grid())).collect();
            Ok(Compiled {
                window,
                ferns: place(&cascade.ferns),
                box_ferns: place(&cascade.box_ferns),
                planes: Fern::planes(&cascade.ferns) | Fern::planes(&cascade.box_ferns),
            })
        };
        let compiled = header.classes.iter().zip(&cascades).map(compile).collect::<Result<_>>()?;
        Ok(Self { header, cascades, compiled })
    }

    /// Its labels, geometry and defaults.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The tables of each class.
    pub fn cascades(&self) -> &[Cascade] {
        &self.cascades
    }

    /// The set of thresholds with the highest miss rate that is no more than the one asked for.
    pub(super) fn threshold_set(&self, miss_rate: Option<f64>) -> Result<usize> {
        let (wanted, rates) = (miss_rate.unwrap_or(self.header.miss_rate), &self.header.miss_rates);
        let set = rates.iter().rposition(|&rate| rate <= wanted && wanted < 1.0);
        set.ok_or_else(|| {
            Error::Argument(format!(
                "miss_rate must be at least {} and below 1, not {wanted}; this model has thresholds for {rates:?}",
                rates[0]
            ))
        })
    }
}

impl Header {
    fn check(&self) -> Result<()> {
        let rates = &self.miss_rates;
        ensure!(
            (1..=MAX_CLASSES).contains(&self.classes.len()),
            Model,
            "it must have 1 to {MAX_CLASSES} classes"
        );
        ensure!(
            SCALE_STEPS.contains(&self.scale_step),
            Model,
            "its scale step is outside {SCALE_STEPS:?}"
        );
        ensure!(
            rates.len() <= MAX_MISS_RATES
                && rates.is_sorted_by(|a, b| a < b)
                && rates.iter().all(|rate| (0.0..1.0).contains(rate))
                && rates.contains(&self.miss_rate),
            Model,
            "its miss rates must rise from 0 to below 1, include the default and number at most {MAX_MISS_RATES}"
        );
        Ok(())
    }
}

impl Class {
    /// The shorter side of the object's box in the window.
    pub(super) fn object_size(&self) -> f64 {
        self.object[0].min(self.object[1])
    }

    fn check(&self, color: bool) -> Result<Window> {
        let window =
            Window::new(self.window, color).map_err(|error| Error::Model(error.to_string()))?;
        let fits = |axis: usize| (2.0..=self.window[axis] as f64).contains(&self.object[axis]);
        let sizes = self.min_size..=f64::MAX;
        let checks = [
            ("object box", fits(0) && fits(1)),
            ("overhang", (0.0..=0.5).contains(&self.overhang)),
            ("min_size", (1.0..=f64::MAX).contains(&self.min_size)),
            ("max_size", self.max_size.is_none_or(|size| sizes.contains(&size))),
            ("threshold", self.threshold.is_finite()),
            ("overlap", (0.0..=1.0).contains(&self.overlap)),
            ("support", (0.0..=1000.0).contains(&self.support)),
        ];
        for (name, valid) in checks {
            ensure!(valid, Model, "the {name} of class {:?} is out of range", self.label);
        }
        Ok(window)
    }
}

impl Cascade {
    pub(super) fn reject(&self, set: usize) -> &[i16] {
        &self.reject[set * self.ferns.len()..][..self.ferns.len()]
    }

    fn check(&self, window: Window, sets: usize) -> Result<()> {
        let stages = self.ferns.len();
        ensure!(
            stages.max(self.box_ferns.len()) <= MAX_FERNS,
            Model,
            "it has over {MAX_FERNS} ferns"
        );
        ensure!(
            self.outputs.len() == stages
                && self.reject.len() == sets * stages
                && self.box_outputs.len() == self.box_ferns.len(),
            Model,
            "its tables differ in length"
        );
        let mut probes = self.ferns.iter().chain(&self.box_ferns).flat_map(Fern::probes);
        ensure!(
            probes.all(|probe| probe.fits(window)),
            Model,
            "a test reads outside its window or planes"
        );
        Ok(())
    }
}
