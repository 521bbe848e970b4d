//! Essential matrices. They are kept as fundamental matrices, so that errors are in pixels.

use nalgebra::Vector3;

use super::Matrix;
use super::algebra::{Square, apply, cofactors, flat, product, square};
use super::five_point::five_point;
use super::fundamental::{Fundamental, is_oriented, singular};
use super::refine::step;
use crate::Result;
use crate::error::ensure;
use crate::ransac::prelude::*;
use crate::ransac::splat;

/// Inliers that vote on which of the four poses has the scene in front.
const VOTERS: usize = 200;

/// A point X of the first camera is at `rotation X + translation` for the second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// From the first camera's axes to the second's.
    pub rotation: Matrix,
    /// Of unit length.
    pub translation: [f64; 3],
}

pub(super) struct Essential {
    cameras: [Square; 2],
    inverses: [Square; 2],
}

/// The camera matrix, scaled so that its last entry is 1.
pub(super) fn camera(matrix: &Matrix, name: &str) -> Result<Square> {
    let camera = Square::from_row_slice(matrix.as_flattened()) / matrix[2][2];
    ensure!(
        camera.iter().all(|value| value.is_finite())
            && matrix[2][..2] == [0.0; 2]
            && camera.determinant().is_normal(),
        Argument,
        "{name} must be an invertible camera matrix [[fx, s, cx], [0, fy, cy], [0, 0, 1]], not {matrix:?}"
    );
    Ok(camera)
}

/// The inverse of a matrix that is known to have one.
pub(super) fn inverse(matrix: &Square) -> Square {
    cofactors(matrix).transpose() / matrix.determinant()
}

fn longest_column(matrix: &Square) -> Vector3<f64> {
    let lengths = Vector3::from_fn(|column, _| matrix.column(column).norm_squared());
    matrix.column(lengths.imax()).normalize()
}

impl Essential {
    pub fn new(cameras: [Square; 2]) -> Self {
        Self { cameras, inverses: cameras.each_ref().map(inverse) }
    }

    /// The nearest matrix whose singular values are 1, 1 and 0.
    fn essential(&self, model: &[f64; 9]) -> Square {
        let matrix = singular(&(self.cameras[1].transpose() * square(model) * self.cameras[0]));
        let (squares, product) = (matrix.norm_squared(), cofactors(&matrix).norm());
        (matrix * (squares + product) - matrix * matrix.transpose() * matrix)
            / (product * (squares + 2.0 * product).sqrt())
    }

    /// The pose that has the most inliers in front of both cameras, and its essential matrix.
    pub fn pose(&self, model: &[f64; 9], inliers: &[[f32; 4]]) -> (Pose, Square) {
        let essential = self.essential(model);
        let (cofactors, mut best) = (cofactors(&essential), None);
        let baseline = longest_column(&cofactors);
        for twist in [1.0, -1.0] {
            let rotation = cofactors + baseline.cross_matrix() * essential * twist;
            let (turned, mut votes) = (rotation * self.inverses[0], [0; 2]);
            for row in inliers.iter().step_by(inliers.len() / VOTERS + 1) {
                let [x, y, u, v] = row.map(f64::from);
                let (first, second) =
                    (turned * Vector3::new(x, y, 1.0), self.inverses[1] * Vector3::new(u, v, 1.0));
                let depths =
                    [second, first].map(|ray| ray.cross(&baseline).dot(&first.cross(&second)));
                if depths[0] * depths[1] >= 0.0 && (depths[0] != 0.0 || first.dot(&second) > 0.0) {
                    votes[usize::from(depths[0] < 0.0)] += 1;
                }
            }
            for (votes, translation) in votes.into_iter().zip([baseline, -baseline]) {
                if best.is_none_or(|(most, _, _)| votes > most) {
                    best = Some((votes, rotation, translation));
                }
            }
        }
        let (_, rotation, translation) = best.unwrap_or_default();
        let pose = Pose { rotation: rotation.transpose().into(), translation: translation.into() };
        (pose, translation.cross_matrix() * rotation)
    }
}

impl Problem<4, 9> for Essential {
    const SAMPLE_SIZE: usize = 5;
    const SAMPLE_COST: f64 = 900.0;
    const SOLVED_SHARE: f64 = 0.9;

    #[inline(always)]
    fn solve<S: Simd>(&self, simd: S, sample: &[[Lanes<S>; 4]], models: &mut Models<9>) {
        let (first, second) =
            (splat(simd, &flat(&self.inverses[0])), splat(simd, &flat(&self.inverses[1])));
        let mut rays = [sample[0]; 5];
        for (rays, &[x, y, u, v]) in rays.iter_mut().zip(sample) {
            let ([x, y, _], [u, v, _]) = (apply(&first, x, y), apply(&second, u, v));
            *rays = [x, y, u, v];
        }
        let mut solutions = [(first, Mask::splat(simd, false)); 10];
        let count = five_point(simd, &rays, &mut solutions);
        let second = splat(simd, &flat(&self.inverses[1].transpose()));
        for (essential, valid) in &solutions[..count] {
            let model = product(&second, &product(essential, &first));
            models.push(&model, *valid & is_oriented(simd, essential, &rays));
        }
    }

    #[inline(always)]
    fn error<T: Real>(model: &[T; 9], point: &[T; 4]) -> (T, T) {
        Fundamental::error(model, point)
    }

    fn project(&self, model: [f64; 9]) -> [f64; 9] {
        flat(
            &(self.inverses[1].transpose() * self.essential(&model) * self.inverses[0]).normalize(),
        )
    }

    fn refine(&self, model: &[f64; 9], points: Blocks<4>, kernel: Kernel) -> Option<[f64; 9]> {
        // With E = u v' + p q', the step may change neither of the three singular values.
        let essential = self.essential(model);
        let (cofactors, u) = (cofactors(&essential), longest_column(&essential));
        let p = longest_column(&cofactors).cross(&u);
        let (v, q) = (u.transpose() * essential, p.transpose() * essential);
        let fixed = [u * v, p * q, u * q + p * v, cofactors]
            .map(|direction| self.cameras[1] * direction * self.cameras[0].transpose());
        step::<Fundamental, 6>(model, points, kernel, &fixed).map(|moved| self.project(moved))
    }
}
