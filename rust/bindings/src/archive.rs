//! Saved files whose contents Python defines.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use waldvision::archive::{Archive, Dtype, TensorView};

use crate::convert::OrRaise;

/// By name: the type as safetensors spells it, the shape and the little-endian bytes.
type Tensors<Bytes> = BTreeMap<String, (String, Vec<usize>, Bytes)>;

#[pyfunction]
pub fn pack(kind: String, header: String, tensors: Tensors<PyBackedBytes>) -> PyResult<Vec<u8>> {
    let mut archive = Archive { kind, header, tensors: BTreeMap::new() };
    for (name, (dtype, shape, bytes)) in &tensors {
        let dtype: Dtype = serde_json::from_value(dtype.as_str().into()).or_raise()?;
        archive
            .tensors
            .insert(name.clone(), TensorView::new(dtype, shape.clone(), bytes).or_raise()?);
    }
    archive.to_bytes().or_raise()
}

#[pyfunction]
pub fn unpack<'py>(
    py: Python<'py>,
    data: &[u8],
) -> PyResult<(String, String, Tensors<Bound<'py, PyBytes>>)> {
    let Archive { kind, header, tensors } = Archive::from_bytes(data).or_raise()?;
    let parts = |view: TensorView| {
        (view.dtype().to_string(), view.shape().to_vec(), PyBytes::new(py, view.data()))
    };
    Ok((kind, header, tensors.into_iter().map(|(name, view)| (name, parts(view))).collect()))
}
