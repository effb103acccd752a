//! A session's declaration of the only keys that it will ever ask for.

use std::collections::BTreeSet;
use std::sync::Arc;

/// The keys that a node has promised to keep to. By default it has promised nothing.
///
/// Voters store this with each session, so it has a checksum in place of each key. Two keys with one
/// checksum are both declared, which can only make an arbiter wait longer than it had to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Declaration(Option<Arc<BTreeSet<u32>>>);

impl Declaration {
    /// A declaration of more keys than this stands for any key.
    pub const MAX_KEYS: usize = 64;

    /// Declares just these keys.
    pub fn of<'a>(keys: impl IntoIterator<Item = &'a str>) -> Self {
        Self::of_checksums(keys.into_iter().map(Self::checksum))
    }

    pub(crate) fn of_checksums(checksums: impl IntoIterator<Item = u32>) -> Self {
        let checksums = BTreeSet::from_iter(checksums);
        Self((checksums.len() <= Self::MAX_KEYS).then(|| Arc::new(checksums)))
    }

    /// CRC-32. It is stored and sent, so it must never change.
    pub(crate) fn checksum(key: &str) -> u32 {
        crc32fast::hash(key.as_bytes())
    }

    /// `None` if any key may be held.
    pub(crate) fn checksums(&self) -> Option<&BTreeSet<u32>> {
        self.0.as_deref()
    }

    pub(crate) fn allows(&self, key: &str) -> bool {
        self.checksums().is_none_or(|checksums| checksums.contains(&Self::checksum(key)))
    }

    /// Allows what either of the two does.
    pub(crate) fn union(&self, other: &Self) -> Self {
        match (self.checksums(), other.checksums()) {
            (Some(own), Some(more)) if more.is_subset(own) => self.clone(),
            (Some(own), Some(more)) => Self::of_checksums(own | more),
            _ => Self::default(),
        }
    }
}
