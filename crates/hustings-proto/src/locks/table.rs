//! Who shares what.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hustings_algorithms::resource::Resource;

use crate::peer::Name;

/// Each resource with the nodes that share it. Messages name a resource by its place in this table,
/// so two nodes must not be linked unless their tables are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Table(Arc<[(Name, BTreeSet<Name>)]>);

impl Table {
    /// The most resources in a table. One lock on all of them still fits in a link's queue.
    pub const MAX_RESOURCES: usize = 65_536;

    /// The table in which each resource has these sharers.
    pub fn new(sharers: BTreeMap<Name, BTreeSet<Name>>) -> Self {
        Self(sharers.into_iter().collect())
    }

    /// Each resource and its sharers, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = &(Name, BTreeSet<Name>)> {
        self.0.iter()
    }

    /// The resource of this name, and its sharers.
    pub fn find(&self, name: &str) -> Option<(Resource, &BTreeSet<Name>)> {
        let at = self.0.binary_search_by(|(known, _)| (**known).cmp(name)).ok()?;
        Some((Resource(at as u32), &self.0[at].1))
    }

    /// The nodes with which `me` shares anything, and what.
    pub(super) fn shared_with(&self, me: &Name) -> BTreeMap<Name, Vec<Resource>> {
        let mut shared = BTreeMap::<Name, Vec<Resource>>::new();
        for (resource, (_, sharers)) in (0..).map(Resource).zip(&*self.0) {
            if sharers.contains(me) {
                for other in sharers.iter().filter(|&other| other != me) {
                    shared.entry(other.clone()).or_default().push(resource);
                }
            }
        }
        shared
    }
}
