//! Feature vectors, dense or sparse.

use crate::Result;
use crate::error::ensure;

const LANES: usize = 16;

/// All of a vector's values, or those at some rising indices.
#[derive(Clone, Debug)]
pub struct Vector {
    indices: Option<Vec<u32>>,
    values: Vec<f64>,
}

impl Vector {
    /// Without `indices` the values are dense, but few nonzero ones are stored sparsely anyway.
    pub fn new(indices: Option<&[u32]>, values: &[f64], dimensions: usize) -> Result<Self> {
        let fits = match indices {
            Some(indices) => {
                indices.len() == values.len()
                    && indices.is_sorted_by(|a, b| a < b)
                    && indices.last().is_none_or(|&last| (last as usize) < dimensions)
            }
            None => values.len() == dimensions,
        };
        ensure!(fits, Argument, "a feature vector does not fit {dimensions} dimensions");
        if indices.is_none()
            && 4 * values.iter().filter(|value| **value != 0.0).count() < dimensions
        {
            let (indices, values) =
                (0u32..).zip(values.iter().copied()).filter(|(_, value)| *value != 0.0).unzip();
            return Ok(Self { indices: Some(indices), values });
        }
        Ok(Self { indices: indices.map(<[u32]>::to_vec), values: values.to_vec() })
    }

    #[inline(always)]
    pub(super) fn dot(&self, dense: &[f64]) -> f64 {
        let mut sums = [0.0; LANES];
        if let Some(indices) = &self.indices {
            for (indices, values) in indices.chunks(4).zip(self.values.chunks(4)) {
                for ((sum, &index), value) in sums.iter_mut().zip(indices).zip(values) {
                    *sum += value * dense[index as usize];
                }
            }
            return sums[..4].iter().sum();
        }
        let ((own, own_rest), (other, other_rest)) =
            (self.values.as_chunks::<LANES>(), dense.as_chunks::<LANES>());
        for (own, other) in own.iter().zip(other) {
            for i in 0..LANES {
                sums[i] += own[i] * other[i];
            }
        }
        sums.iter().sum::<f64>() + own_rest.iter().zip(other_rest).map(|(a, b)| a * b).sum::<f64>()
    }

    #[inline(always)]
    pub(super) fn add_to(&self, dense: &mut [f64], factor: f64) {
        match &self.indices {
            Some(indices) => indices
                .iter()
                .zip(&self.values)
                .for_each(|(&index, value)| dense[index as usize] += factor * value),
            None => {
                dense.iter_mut().zip(&self.values).for_each(|(sum, value)| *sum += factor * value)
            }
        }
    }
}
