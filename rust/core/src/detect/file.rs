//! The file of a WaldBoost model. See docs/model-format.md.

use std::collections::BTreeMap;

use super::{Cascade, Header, Model};
use crate::Result;
use crate::archive::{Archive, Dtype, TensorView, refuse};
use crate::boost::{FERN_BYTES, Fern, LEAVES, TESTS};
use crate::error::ensure;

/// The largest file that [`Model::from_bytes`] reads.
pub const MAX_FILE_BYTES: usize = 256 << 20;
const KIND: &str = "waldboost";

const TABLES: [(&str, Dtype); 5] = [
    ("ferns", Dtype::U8),
    ("outputs", Dtype::I8),
    ("reject", Dtype::I16),
    ("box_ferns", Dtype::U8),
    ("box_outputs", Dtype::I8),
];

impl Cascade {
    /// The little-endian bytes of ferns, outputs, reject, box ferns and box outputs.
    pub fn to_tables(&self) -> [Vec<u8>; 5] {
        let ferns = |ferns: &[Fern]| ferns.iter().flat_map(|fern| fern.to_bytes()).collect();
        let signed = |values: &[i8]| values.iter().map(|value| value.cast_unsigned()).collect();
        [
            ferns(&self.ferns),
            signed(self.outputs.as_flattened()),
            self.reject.iter().flat_map(|value| value.to_le_bytes()).collect(),
            ferns(&self.box_ferns),
            signed(self.box_outputs.as_flattened().as_flattened()),
        ]
    }

    /// The reverse of [`Self::to_tables`]. [`Model::new`] checks the values.
    pub fn from_tables(
        [ferns, outputs, reject, box_ferns, box_outputs]: [&[u8]; 5],
    ) -> Result<Self> {
        fn rows<T, const N: usize>(values: &[T]) -> Result<&[[T; N]]> {
            let (rows, rest) = values.as_chunks();
            ensure!(rest.is_empty(), Model, "a table ends in the middle of a row");
            Ok(rows)
        }
        let signed = |row: &[u8; LEAVES]| row.map(u8::cast_signed);
        Ok(Self {
            ferns: rows(ferns)?.iter().map(Fern::from_bytes).collect(),
            outputs: rows(outputs)?.iter().map(signed).collect(),
            reject: rows(reject)?.iter().copied().map(i16::from_le_bytes).collect(),
            box_ferns: rows(box_ferns)?.iter().map(Fern::from_bytes).collect(),
            box_outputs: rows(rows(box_outputs)?)?
                .iter()
                .map(|row| row.each_ref().map(signed))
                .collect(),
        })
    }

    fn shapes(&self, sets: usize) -> [Vec<usize>; 5] {
        let (stages, boxes, test) = (self.ferns.len(), self.box_ferns.len(), FERN_BYTES / TESTS);
        [
            vec![stages, TESTS, test],
            vec![stages, LEAVES],
            vec![sets, stages],
            vec![boxes, TESTS, test],
            vec![boxes, 4, LEAVES],
        ]
    }
}

impl Model {
    /// The contents of a model file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let header = serde_json::to_string(&self.header).map_err(refuse)?;
        let tables: Vec<_> = self.cascades.iter().map(Cascade::to_tables).collect();
        let mut tensors = BTreeMap::new();
        for (class, (cascade, tables)) in self.cascades.iter().zip(&tables).enumerate() {
            let shapes = cascade.shapes(self.header.miss_rates.len());
            for (((name, dtype), shape), table) in TABLES.into_iter().zip(shapes).zip(tables) {
                tensors.insert(
                    format!("{class}.{name}"),
                    TensorView::new(dtype, shape, table).map_err(refuse)?,
                );
            }
        }
        Archive { kind: KIND.into(), header, tensors }.to_bytes()
    }

    /// Reads a model file and checks all of it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() <= MAX_FILE_BYTES, Model, "it is larger than {MAX_FILE_BYTES} bytes");
        let Archive { kind, header, tensors } = Archive::from_bytes(bytes)?;
        ensure!(kind == KIND, Model, "it holds a model of kind {kind:?}, not {KIND:?}");
        let header: Header = serde_json::from_str(&header).map_err(refuse)?;

        let mut cascades = Vec::new();
        for class in 0..header.classes.len() {
            let views = TABLES.iter().map(|(name, _)| {
                tensors
                    .get(&format!("{class}.{name}"))
                    .ok_or_else(|| refuse(format!("{class}.{name} is missing")))
            });
            let views = views.collect::<Result<Vec<_>>>()?;
            let tables = std::array::from_fn(|i| views[i].data());
            let cascade = Cascade::from_tables(tables)?;
            for ((view, (name, dtype)), shape) in
                views.iter().zip(TABLES).zip(cascade.shapes(header.miss_rates.len()))
            {
                ensure!(
                    view.dtype() == dtype && view.shape() == shape,
                    Model,
                    "{class}.{name} has the wrong type or shape"
                );
            }
            cascades.push(cascade);
        }
        ensure!(
            tensors.len() == cascades.len() * TABLES.len(),
            Model,
            "it holds tables that belong to no class"
        );
        Self::new(header, cascades)
    }
}
