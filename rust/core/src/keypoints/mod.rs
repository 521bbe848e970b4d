//! Two exact detectors of scale-invariant regions, which serve as teachers for emulators.

mod hessian;
mod saliency;

pub use hessian::hessian_laplace;
pub use saliency::kadir_brady;

/// A disc. The first pixel's centre is at (0, 0).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    /// x and y.
    pub centre: [f32; 2],
    /// In pixels.
    pub radius: f32,
    /// The detector's response; higher is stronger.
    pub score: f32,
}

/// Keeps each region, best first, unless an earlier one that was kept `covers` it. That must be
/// false beyond `reach` of the earlier one's centre.
fn thin(
    mut regions: Vec<Region>,
    size: [usize; 2],
    reach: impl Fn(&Region) -> f32,
    covers: impl Fn(&Region, &Region) -> bool,
) -> Vec<Region> {
    const SQUARE: f32 = 16.0;
    let counts = size.map(|side| side / SQUARE as usize + 1);
    let square = |at: f32, axis: usize| ((at / SQUARE) as usize).min(counts[axis] - 1);
    let mut near = vec![Vec::<Region>::new(); counts[0] * counts[1]];
    regions.sort_by(|a, b| b.score.total_cmp(&a.score));
    regions.retain(|region| {
        let ([x, y], reach) = (region.centre, reach(region));
        if near[square(y, 1) * counts[0] + square(x, 0)].iter().any(|kept| covers(kept, region)) {
            return false;
        }
        for row in square(y - reach, 1)..=square(y + reach, 1) {
            near[row * counts[0]..][square(x - reach, 0)..=square(x + reach, 0)]
                .iter_mut()
                .for_each(|list| list.push(*region));
        }
        true
    });
    regions
}
