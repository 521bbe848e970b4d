//! The container of every saved file: safetensors, with one metadata entry that holds JSON.
//! The repository's `docs/model-format.md` defines it.

pub use safetensors::Dtype;
pub use safetensors::tensor::TensorView;
use std::collections::BTreeMap;

use safetensors::SafeTensors;
use safetensors::tensor::Metadata;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::ensure;
use crate::{Error, Result};

/// The version that is written, and the only one that is read.
pub const FORMAT_VERSION: u32 = 1;
const METADATA_KEY: &str = "waldvision";

/// What a file holds.
pub struct Archive<'a> {
    /// What sort of model it is, such as `waldboost`.
    pub kind: String,
    /// JSON.
    pub header: String,
    /// By name. They borrow the file's bytes.
    pub tensors: BTreeMap<String, TensorView<'a>>,
}

#[derive(Deserialize)]
struct Version {
    format_version: u32,
}

#[derive(Deserialize)]
struct Contents<'a> {
    kind: String,
    checksum: u32,
    #[serde(borrow)]
    header: &'a RawValue,
}

pub(crate) fn refuse(cause: impl std::fmt::Display) -> Error {
    Error::Model(cause.to_string())
}

/// The length of the data that a file's header promises, if the header can be read.
fn promised_bytes(bytes: &[u8]) -> Option<usize> {
    let (length, rest) = bytes.split_first_chunk()?;
    let header = rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    Some(serde_json::from_slice::<Metadata>(header).ok()?.data_len())
}

impl<'a> Archive<'a> {
    fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.header.as_bytes());
        self.tensors.values().for_each(|tensor| hasher.update(tensor.data()));
        hasher.finalize()
    }

    /// Equal contents give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (kind, header, checksum) =
            (serde_json::Value::from(&*self.kind), &self.header, self.checksum());
        let metadata = format!(
            r#"{{"format_version":{FORMAT_VERSION},"kind":{kind},"checksum":{checksum},"header":{header}}}"#
        );
        safetensors::serialize(&self.tensors, Some([(METADATA_KEY.to_owned(), metadata)].into()))
            .map_err(refuse)
    }

    /// Checks the container, the version and the checksum. What the contents mean is not checked.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        // `safetensors` adds to this length unchecked, which can panic where overflow is checked.
        let promised = promised_bytes(bytes).unwrap_or(0);
        ensure!(
            promised <= bytes.len(),
            Model,
            "it is cut short: its tensors need {promised} bytes"
        );
        let unreadable =
            |error| refuse(format!("it is cut short or not a safetensors file ({error})"));
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
        let tensors =
            SafeTensors::deserialize(bytes).map_err(unreadable)?.tensors().into_iter().collect();
        let text = metadata.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let text = text.ok_or_else(|| refuse("it is a safetensors file of another program"))?;
        let Version { format_version } = serde_json::from_str(text).map_err(refuse)?;
        ensure!(
            format_version == FORMAT_VERSION,
            Model,
            "it has format version {format_version} and this release reads {FORMAT_VERSION}; upgrade waldvision"
        );
        let Contents { kind, checksum, header } = serde_json::from_str(text).map_err(refuse)?;
        let archive = Self { kind, header: header.get().to_owned(), tensors };
        ensure!(
            archive.checksum() == checksum,
            Model,
            "its checksum is wrong, so the file is damaged"
        );
        Ok(archive)
    }
}
