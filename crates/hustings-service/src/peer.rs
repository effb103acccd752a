//! Who is who.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The name of a node or a resource.
pub(crate) type Name = Arc<str>;

/// One run of a node, from its start until it stops.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Peer {
    pub(crate) name: Name,
    /// Drawn afresh at each start, so that no run is taken for an earlier one.
    pub(crate) incarnation: u64,
}

impl Peer {
    pub(crate) fn new(name: impl Into<Name>, incarnation: u64) -> Self {
        Self { name: name.into(), incarnation }
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{:x}", self.name, self.incarnation)
    }
}

/// One connection to a neighbour. A node never uses a number twice, so what was meant for a
/// connection that has closed cannot stray onto its successor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LinkId(pub(crate) u64);
