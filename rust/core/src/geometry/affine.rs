//! Affine maps from three matches, and similarities from two.

use super::algebra::{Square, apply};
use super::homography::{LEAST_AREA, areas, through_triangle};
use super::refine::{Smooth, Terms, step};
use crate::ransac::prelude::*;

/// With `SIMILAR`, only rotation, even scaling and shift.
pub(super) struct Affine<const SIMILAR: bool>;

/// The last row, and then what a similarity keeps at zero.
const FIXED: [Square; 5] = [
    Square::new(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0),
    Square::new(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0),
    Square::new(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0),
    Square::new(1.0, 0.0, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0, 0.0),
    Square::new(0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0),
];

impl<const SIMILAR: bool> Problem<4, 9> for Affine<SIMILAR> {
    const SAMPLE_SIZE: usize = if SIMILAR { 2 } else { 3 };

    #[inline(always)]
    fn solve<S: Simd>(&self, simd: S, sample: &[[Lanes<S>; 4]], models: &mut Models<9>) {
        let (a, b) = (sample[0], sample[1]);
        // A similarity also maps the corner of a right-angled triangle on the two points.
        let turned = [
            a[0] - (b[1] - a[1]),
            a[1] + (b[0] - a[0]),
            a[2] - (b[3] - a[3]),
            a[3] + (b[2] - a[2]),
        ];
        let c = if SIMILAR { turned } else { sample[2] };
        let [first, second] = areas(&a, &b, &c);
        let valid = first.abs().min(second.abs()).simd_gt(LEAST_AREA);
        models.push(&through_triangle(simd, &[a, b, c], [first.recip(); 3]), valid);
    }

    #[inline(always)]
    fn error<T: Real>(model: &[T; 9], &[x, y, u, v]: &[T; 4]) -> (T, T) {
        let [a, b, _] = apply(model, x, y);
        ((a - u).times_plus(a - u, (b - v) * (b - v)), x.one())
    }

    fn project(&self, [a, b, x, c, d, y, ..]: [f64; 9]) -> [f64; 9] {
        let (cos, sin) = ((a + d) / 2.0, (c - b) / 2.0);
        let [a, b, c, d] = if SIMILAR { [cos, -sin, sin, cos] } else { [a, b, c, d] };
        [a, b, x, c, d, y, 0.0, 0.0, 1.0]
    }

    fn refine(&self, model: &[f64; 9], points: Blocks<4>, kernel: Kernel) -> Option<[f64; 9]> {
        let fixed = &FIXED[..if SIMILAR { 5 } else { 3 }];
        step::<Self, 1>(model, points, kernel, fixed).map(|moved| self.project(moved))
    }
}

impl<const SIMILAR: bool> Smooth<1> for Affine<SIMILAR> {
    #[inline(always)]
    fn terms<S: Simd>(
        model: &[Lanes<S>; 9],
        &[x, y, u, v]: &[Lanes<S>; 4],
        _: Lanes<S>,
        weight: Lanes<S>,
    ) -> Terms<S, 1> {
        let [a, b, _] = apply(model, x, y);
        let gradient = [(a - u) * weight, (b - v) * weight, Lanes::splat(x.simd, 0.0)];
        Terms { curvature: [weight], gradient, point: [x, y] }
    }

    fn curvature([weight]: [f64; 1]) -> Square {
        Square::from_diagonal_element(weight)
    }
}
