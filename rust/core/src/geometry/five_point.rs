//! Essential matrices from five pairs of rays, by Nistér's method (2004).
//!
//! E = x X + y Y + z Z + W must meet ten cubic equations. Elimination leaves three that are linear
//! in x and y, and their determinant is a polynomial of degree ten in z.

use super::algebra::{epipolar_basis, normal, triangularize};
use super::roots::{evaluate, real_roots};
use crate::ransac::prelude::*;

/// Monomials, with the powers of x, y and z as digits. The cubic ones are in Nistér's order.
const LINEAR: [u16; 4] = [100, 10, 1, 0];
const QUADRATIC: [u16; 10] = [200, 110, 101, 100, 20, 11, 10, 2, 1, 0];
const CUBIC: [u16; 20] =
    [300, 30, 210, 120, 201, 200, 21, 20, 111, 110, 100, 101, 102, 10, 11, 12, 0, 1, 2, 3];

/// The matrix of a unit quaternion with unrelated entries.
const MIX: [[f32; 4]; 4] = {
    let [a, b, c, d] = [0.4, 0.32, 0.7, 0.497_594_2];
    [[a, -b, -c, -d], [b, a, -d, c], [c, d, a, -b], [d, -c, b, a]]
};

/// Where each monomial times each linear one stands among `products`.
const fn places<const N: usize>(factors: [u16; N], products: &[u16]) -> [[usize; 4]; N] {
    let (mut places, mut index) = ([[0; 4]; N], 0);
    while index < 4 * N {
        let (row, column) = (index / 4, index % 4);
        if products[places[row][column]] == factors[row] + LINEAR[column] {
            index += 1;
        } else {
            places[row][column] += 1;
        }
    }
    places
}

#[inline(always)]
fn add_product<S: Simd, const N: usize, const M: usize>(
    sum: &mut [Lanes<S>; M],
    factor: &[Lanes<S>; N],
    linear: &[Lanes<S>; 4],
    places: &[[usize; 4]; N],
) {
    for row in 0..N {
        for column in 0..4 {
            let place = places[row][column];
            sum[place] = factor[row].mul_add(linear[column], sum[place]);
        }
    }
}

/// For each cubic monomial, its coefficients in `(E E' - trace(E E') / 2) E = 0` and `det E = 0`.
#[inline(always)]
fn equations<S: Simd>(simd: S, e: &[[Lanes<S>; 4]; 9]) -> [[Lanes<S>; 10]; 20] {
    const TO_QUADRATIC: [[usize; 4]; 4] = places(LINEAR, &QUADRATIC);
    const TO_CUBIC: [[usize; 4]; 10] = places(QUADRATIC, &CUBIC);
    let zero = Lanes::splat(simd, 0.0);
    // Three rows of E E', and then the cofactors of E's last row.
    let mut quadratics = [[[zero; 10]; 3]; 4];
    for i in 0..3 {
        for j in i..3 {
            let mut sum = [zero; 10];
            for k in 0..3 {
                add_product(&mut sum, &e[3 * i + k], &e[3 * j + k], &TO_QUADRATIC);
            }
            (quadratics[i][j], quadratics[j][i]) = (sum, sum);
        }
        let (next, last, mut minor) = ((i + 1) % 3, (i + 2) % 3, [zero; 10]);
        let [x, y, z, w] = e[last];
        add_product(&mut minor, &e[next], &e[3 + last], &TO_QUADRATIC);
        add_product(&mut minor, &[-x, -y, -z, -w], &e[3 + next], &TO_QUADRATIC);
        quadratics[3][i] = minor;
    }
    for term in 0..10 {
        let half = (quadratics[0][0][term] + quadratics[1][1][term] + quadratics[2][2][term]) * 0.5;
        for (i, row) in quadratics[..3].iter_mut().enumerate() {
            row[i][term] -= half;
        }
    }
    let mut columns = [[zero; 10]; 20];
    for equation in 0..10 {
        let mut sum = [zero; 20];
        for (k, quadratic) in quadratics[equation / 3].iter().enumerate() {
            let entry = if equation < 9 { 3 * k + equation % 3 } else { 6 + k };
            add_product(&mut sum, quadratic, &e[entry], &TO_CUBIC);
        }
        for (column, value) in columns.iter_mut().zip(sum) {
            column[equation] = value;
        }
    }
    columns
}

/// Three equations in (x, y, 1), whose coefficients are polynomials in z.
#[inline(always)]
fn eliminate<S: Simd>(simd: S, columns: &mut [[Lanes<S>; 10]; 20]) -> [[[Lanes<S>; 5]; 3]; 3] {
    let [diagonal, _] = triangularize::<S, 10, 10>(columns);
    let (triangle, rest) = columns.split_at_mut(10);
    for row in (4..10).rev() {
        let scale = diagonal[row].recip();
        for column in rest.iter_mut() {
            column[row] *= scale;
            for above in 4..row {
                column[above] = (-triangle[row][above]).mul_add(column[row], column[above]);
            }
        }
    }
    // Rows 4, 6 and 8 lead with z times what the next row leads with.
    let mut system = [[[Lanes::splat(simd, 0.0); 5]; 3]; 3];
    for (equation, row) in system.iter_mut().zip([4, 6, 8]) {
        for (index, column) in rest.iter().enumerate() {
            let unknown = (index / 3).min(2);
            equation[unknown][index - 3 * unknown] += column[row];
            equation[unknown][index - 3 * unknown + 1] -= column[row + 1];
        }
    }
    system
}

#[inline(always)]
fn determinant<S: Simd>(simd: S, system: &[[[Lanes<S>; 5]; 3]; 3]) -> [Lanes<S>; 11] {
    let zero = Lanes::splat(simd, 0.0);
    let mut sum = [zero; 11];
    for row in 0..3 {
        let (next, last, mut minor) = (&system[(row + 1) % 3], &system[(row + 2) % 3], [zero; 7]);
        for i in 0..4 {
            for j in 0..4 {
                minor[i + j] += next[0][i].mul_sub(last[1][j], next[1][i] * last[0][j]);
            }
        }
        for i in 0..7 {
            for j in 0..5 {
                sum[i + j] = minor[i].mul_add(system[row][2][j], sum[i + j]);
            }
        }
    }
    sum
}

/// The solutions, and how many of the slots hold one on some lane.
#[inline(always)]
pub(super) fn five_point<S: Simd>(
    simd: S,
    rays: &[[Lanes<S>; 4]; 5],
    solutions: &mut [([Lanes<S>; 9], Mask<S>); 10],
) -> usize {
    let basis = epipolar_basis::<S, 5, 4>(simd, rays, &MIX);
    let mut entries = [[basis[0][0]; 4]; 9];
    for (index, entry) in entries.iter_mut().enumerate() {
        *entry = [basis[0][index], basis[1][index], basis[2][index], basis[3][index]];
    }
    let system = eliminate(simd, &mut equations(simd, &entries));
    let roots = real_roots::<S, 11, 3>(simd, &determinant(simd, &system));
    for (slot, (matrix, valid)) in solutions[..roots.count].iter_mut().enumerate() {
        let z = roots.values[slot];
        let mut rows = [[z; 3]; 3];
        for (row, [x, y, one]) in rows.iter_mut().zip(&system) {
            *row = [evaluate(&x[..4], z), evaluate(&y[..4], z), evaluate(one, z)];
        }
        let [x, y, w] = normal(simd, &rows);
        for (value, entry) in matrix.iter_mut().zip(&entries) {
            *value = entry[0].mul_add(x, entry[1].mul_add(y, entry[2].mul_add(z, entry[3]) * w));
        }
        *valid = roots.valid[slot];
    }
    roots.count
}
