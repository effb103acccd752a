//! Invariants that the author of an algorithm defines, beside the built-in promises.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::{NodeId, Port, Value};

type Test = dyn Fn(&[Reported<'_>]) -> bool + Send + Sync;

/// Something that must always hold of what the nodes have reported. [`Spec::invariant`] adds one.
///
/// [`Spec::invariant`]: crate::Spec::invariant
#[derive(Clone)]
pub struct Invariant {
    /// What it says, as in "at most one node holds the token".
    pub name: &'static str,
    pub(crate) test: Arc<Test>,
}

impl Invariant {
    /// Whether it holds of these nodes.
    pub fn holds(&self, nodes: &[Reported<'_>]) -> bool {
        (self.test)(nodes)
    }
}

impl PartialEq for Invariant {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Invariant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Invariant").field(&self.name).finish()
    }
}

/// The latest that one node has reported. A restart wipes all but its output.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reported<'a> {
    /// The node, as reports name it.
    pub id: NodeId,
    /// Whether it is running.
    pub is_up: bool,
    /// Whom it takes to lead.
    pub leader: Option<NodeId>,
    /// The term that it is in.
    pub term: Option<u64>,
    /// The port to its parent.
    pub parent: Option<Port>,
    /// Its latest output.
    pub output: Option<&'a Value>,
    measures: &'a BTreeMap<&'static str, u64>,
}

impl<'a> Reported<'a> {
    /// A node that is up, and has reported only these measures.
    #[doc(hidden)]
    pub fn new(id: NodeId, measures: &'a BTreeMap<&'static str, u64>) -> Self {
        Self { id, is_up: true, leader: None, term: None, parent: None, output: None, measures }
    }

    /// Whether it is up and takes itself to lead.
    pub fn leads(&self) -> bool {
        self.is_up && self.leader == Some(self.id)
    }

    /// The latest [measure](crate::Outcome::Measure) that it reported under `name`.
    pub fn measure(&self, name: &str) -> Option<u64> {
        self.measures.get(name).copied()
    }
}
