//! Small linear algebra: on lanes for the solvers, and on single matrices for the rest.

use nalgebra::Matrix3;

use crate::ransac::prelude::*;

pub(super) type Square = Matrix3<f64>;
pub(super) type Triple<S> = [Lanes<S>; 3];

/// Models are 3x3 matrices, row by row.
pub(super) fn square(model: &[f64; 9]) -> Square {
    Square::from_row_slice(model)
}

pub(super) fn flat(matrix: &Square) -> [f64; 9] {
    std::array::from_fn(|index| matrix[(index / 3, index % 3)])
}

pub(super) fn cofactors(matrix: &Square) -> Square {
    Square::from_columns(
        &[0, 1, 2].map(|i| matrix.column((i + 1) % 3).cross(&matrix.column((i + 2) % 3))),
    )
}

/// A matrix times (x, y, 1).
#[inline(always)]
pub(super) fn apply<T: Real>(m: &[T; 9], x: T, y: T) -> [T; 3] {
    [
        m[0].times_plus(x, m[1].times_plus(y, m[2])),
        m[3].times_plus(x, m[4].times_plus(y, m[5])),
        m[6].times_plus(x, m[7].times_plus(y, m[8])),
    ]
}

#[inline(always)]
pub(super) fn product<S: Simd>(a: &[Lanes<S>; 9], b: &[Lanes<S>; 9]) -> [Lanes<S>; 9] {
    let mut product = *a;
    for (index, entry) in product.iter_mut().enumerate() {
        let (row, column) = (index / 3 * 3, index % 3);
        *entry = dot(&a[row..row + 3], &[b[column], b[column + 3], b[column + 6]]);
    }
    product
}

#[inline(always)]
pub(super) fn dot<S: Simd>(a: &[Lanes<S>], b: &[Lanes<S>]) -> Lanes<S> {
    let mut sum = a[0] * b[0];
    for (a, b) in a.iter().zip(b).skip(1) {
        sum = a.mul_add(*b, sum);
    }
    sum
}

#[inline(always)]
pub(super) fn cross<S: Simd>(a: &[Lanes<S>], b: &[Lanes<S>]) -> Triple<S> {
    [
        a[1].mul_sub(b[2], a[2] * b[1]),
        a[2].mul_sub(b[0], a[0] * b[2]),
        a[0].mul_sub(b[1], a[1] * b[0]),
    ]
}

/// The direction at right angles to three coplanar vectors, scaled to about unit length.
#[inline(always)]
pub(super) fn normal<S: Simd>(simd: S, vectors: &[Triple<S>; 3]) -> Triple<S> {
    let (mut best, mut longest) = (vectors[0], Lanes::splat(simd, -1.0));
    for index in 0..3 {
        let normal = cross(&vectors[index], &vectors[(index + 1) % 3]);
        let length = normal[0].abs() + normal[1].abs() + normal[2].abs();
        let longer = length.simd_gt(longest);
        longest = longer.select(length, longest);
        for axis in 0..3 {
            best[axis] = longer.select(normal[axis], best[axis]);
        }
    }
    let scale = longest.recip();
    [best[0] * scale, best[1] * scale, best[2] * scale]
}

/// A loop of up to ten turns, written out so that the loops inside it have fixed lengths.
macro_rules! unrolled {
    (for $index:ident in 0..$count:ident $body:block) => {
        const { assert!($count <= 10) };
        unrolled!($index, $count, $body, 0 1 2 3 4 5 6 7 8 9);
    };
    ($index:ident, $count:ident, $body:block, $($turn:literal)*) => {$(
        if $turn < $count {
            let $index: usize = $turn;
            $body
        }
    )*};
}

/// Householder's QR on the first `K` columns, which needs no pivoting and so no branch.
///
/// Above the diagonal `columns` becomes R, and from it down the reflections' vectors. Returns R's
/// diagonal and the reflections' factors.
#[inline(always)]
pub(super) fn triangularize<S: Simd, const N: usize, const K: usize>(
    columns: &mut [[Lanes<S>; N]],
) -> [[Lanes<S>; K]; 2] {
    let [mut diagonal, mut factors] = [[columns[0][0]; K]; 2];
    unrolled!(for k in 0..K {
        let (done, later) = columns.split_at_mut(k + 1);
        let vector = &mut done[k][k..];
        let length = dot(vector, vector).sqrt().copysign(vector[0]);
        vector[0] += length;
        (diagonal[k], factors[k]) = (-length, -length.mul_add(vector[0], 1e-30).recip());
        for column in later {
            reflect(vector, factors[k], &mut column[k..]);
        }
    });
    [diagonal, factors]
}

#[inline(always)]
fn reflect<S: Simd>(vector: &[Lanes<S>], factor: Lanes<S>, column: &mut [Lanes<S>]) {
    let along = dot(vector, column) * factor;
    for (entry, part) in column.iter_mut().zip(vector) {
        *entry = part.mul_add(along, *entry);
    }
}

/// An orthonormal basis of the matrices M with `second' M first = 0` for `R` matches.
///
/// Usual camera motions lie on the axes of the plain basis, where the solvers have their blind
/// spots. So it is turned by `mix`, an orthogonal matrix without structure.
#[inline(always)]
pub(super) fn epipolar_basis<S: Simd, const R: usize, const K: usize>(
    simd: S,
    sample: &[[Lanes<S>; 4]],
    mix: &[[f32; K]; K],
) -> [[Lanes<S>; 9]; K] {
    let zero = Lanes::splat(simd, 0.0);
    let mut constraints = [[zero; 9]; R];
    for (constraint, &[x, y, u, v]) in constraints.iter_mut().zip(sample) {
        *constraint = [u * x, u * y, u, v * x, v * y, v, x, y, x.one()];
    }
    let [_, factors] = triangularize::<S, 9, R>(&mut constraints);
    let mut basis = [[zero; 9]; K];
    for (vector, mix) in basis.iter_mut().zip(mix) {
        for (entry, &value) in vector[R..].iter_mut().zip(mix) {
            *entry = Lanes::splat(simd, value);
        }
    }
    unrolled!(for turn in 0..R {
        let k = R - 1 - turn;
        for vector in &mut basis {
            reflect(&constraints[k][k..], factors[k], &mut vector[k..]);
        }
    });
    basis
}
