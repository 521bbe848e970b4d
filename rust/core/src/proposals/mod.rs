//! Selective Search (Uijlings, van de Sande, Gevers and Smeulders, 2013): boxes from hierarchies of
//! regions, which are grown from superpixels in several colour spaces and by several similarities.

mod hierarchy;
mod ranking;
mod spaces;

use self::hierarchy::{Regions, Similarity};
use self::spaces::Space;
use crate::image::{ImageView, Raster};
use crate::search::Window;
use crate::segment::PixelGraph;
use crate::threads;

const SIGMA: f32 = 0.8;

/// How many hierarchies are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Two colour spaces, two scales and two similarities.
    Fast,
    /// Five colour spaces, three scales and four similarities.
    Quality,
}

/// Unique boxes, best first. The settings suit images of about 500 pixels a side.
pub fn selective_search(image: ImageView, mode: Mode, seed: u64) -> Vec<Window> {
    let rgb = Raster::channels(image);
    let similarities = [Similarity::ALL, Similarity::COLORLESS, Similarity::FILL, Similarity::SIZE];
    let (spaces, scales, similarities): (&[Space], &[u32], _) = match mode {
        Mode::Fast => (&[Space::Hsv, Space::Lab], &[50, 100], &similarities[..2]),
        Mode::Quality => (
            &[Space::Hsv, Space::Lab, Space::RgI, Space::Hue, Space::Gray],
            &[50, 100, 200],
            &similarities,
        ),
    };
    // Without colour, the other spaces add nothing.
    let spaces = if rgb.len() == 1 { &[Space::Gray] } else { spaces };
    let prepared = threads::map(spaces.iter(), |space| {
        let channels: Vec<_> =
            space.channels(&rgb).iter().map(|channel| channel.blurred(SIGMA)).collect();
        (PixelGraph::new(&channels), channels.iter().map(hierarchy::bins).collect::<Vec<_>>())
    });
    let jobs: Vec<_> =
        prepared.iter().flat_map(|space| scales.iter().map(move |&scale| (space, scale))).collect();
    let hierarchies = threads::map(jobs.into_iter(), |((graph, bins), scale)| {
        let regions = Regions::new(&graph.segments(scale as f32, scale), image.width(), bins);
        similarities.iter().map(|&similarity| regions.merged(similarity)).collect::<Vec<_>>()
    });
    ranking::ranked(hierarchies.into_iter().flatten(), seed)
}
