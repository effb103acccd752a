//! How a [`Record`] is kept in a file.
//!
//! ```text
//! "hustings", version: u16, postcard of (cluster, node, record), CRC-32 of all that: u32
//! ```
//!
//! The two numbers are big-endian. Each version has types of its own, which never change: a new
//! field needs a new version. Unlike on the wire, a reader must not skip what it does not know,
//! since that would be lost when the reader writes the record back.

#[cfg(test)]
mod tests;
mod v1;
mod v2;
mod v3;

use serde::Deserialize;

use crate::peer::Name;
use crate::record::Record;

const MAGIC: &[u8] = b"hustings";
const VERSION: u16 = 3;

/// Why a file holds no record that this release can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    /// It is cut short, altered, or no record at all.
    #[error("the record is damaged")]
    Damaged,
    /// A later release wrote it, in this format.
    #[error("the record has format {0}, which only a later release can read")]
    Newer(u16),
}

impl Record {
    /// The file in which `node` of `cluster` keeps this record.
    pub fn encode(&self, cluster: &str, node: &str) -> Vec<u8> {
        let header = [MAGIC, &VERSION.to_be_bytes()].concat();
        let mut bytes = postcard::to_extend(&(cluster, node, v3::Record::from(self)), header)
            .expect("a vector grows, and every list knows its length");
        bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
        bytes
    }

    /// Reads a file of this or any earlier format: the cluster's name, the node's, and the record.
    ///
    /// # Errors
    /// If the file is damaged, or of a later format.
    pub fn decode(bytes: &[u8]) -> Result<(Name, Name, Self), RecordError> {
        let (summed, sum) = bytes.split_last_chunk().ok_or(RecordError::Damaged)?;
        let versioned = summed.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let (&version, body) = versioned.ok_or(RecordError::Damaged)?;
        // Every version ends with this sum, so that damage is never taken for a newer file.
        if crc32fast::hash(summed) != u32::from_be_bytes(*sum) {
            return Err(RecordError::Damaged);
        }
        match u16::from_be_bytes(version) {
            0 => Err(RecordError::Damaged),
            1 => read::<v1::Record>(body),
            2 => read::<v2::Record>(body),
            VERSION => read::<v3::Record>(body),
            version => Err(RecordError::Newer(version)),
        }
    }
}

fn read<'a, T>(body: &'a [u8]) -> Result<(Name, Name, Record), RecordError>
where
    T: Deserialize<'a> + Into<Record>,
{
    match postcard::take_from_bytes::<(Name, Name, T)>(body) {
        Ok(((cluster, node, record), [])) => Ok((cluster, node, record.into())),
        _ => Err(RecordError::Damaged),
    }
}
