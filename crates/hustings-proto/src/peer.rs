//! The names and identities of nodes.

use std::fmt;
use std::sync::Arc;

/// The name of a node or a resource.
pub type Name = Arc<str>;

/// One run of a node, from its start until it stops.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Peer {
    /// The node's name.
    pub name: Name,
    /// Drawn afresh at each start, so that no run is taken for an earlier one.
    pub incarnation: u64,
}

impl Peer {
    /// The run `incarnation` of the node `name`.
    pub fn new(name: impl Into<Name>, incarnation: u64) -> Self {
        Self { name: name.into(), incarnation }
    }

    /// A number that looks random, and is new for each run and each `salt`. It is the same on every
    /// platform, so that a simulation's seed keeps its meaning.
    pub(crate) fn random(&self, salt: u64) -> u64 {
        let seed =
            [self.name.as_bytes(), &self.incarnation.to_le_bytes(), &salt.to_le_bytes()].concat();
        twox_hash::XxHash3_128::oneshot(&seed) as u64
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{:x}", self.name, self.incarnation)
    }
}

/// The identity of a data directory: the incarnation of the run that found it empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DiskId(pub u64);

/// One connection to a neighbour. A node never uses a number twice, so what was meant for a
/// connection that has closed cannot stray onto its successor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(pub u64);

/// One call of the user's. A run of a node never uses a number twice, so news of a call that has
/// been given up cannot reach the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub u64);
