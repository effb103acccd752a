//! Sets of a hypercube node's ports.

use std::fmt;

use hustings_core::Port;

/// A set of ports below 64, which is more than any hypercube has.
///
/// On an oriented hypercube it is also a route: crossing each port once, in any order, leads to
/// the same node.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PortSet(u64);

impl PortSet {
    pub(super) fn of(port: Port) -> Self {
        Self(1_u64.unbounded_shl(port.index() as u32))
    }

    pub(super) fn insert(&mut self, port: Port) {
        self.0 |= Self::of(port).0;
    }

    pub(super) fn toggle(&mut self, port: Port) {
        self.0 ^= Self::of(port).0;
    }

    pub(super) fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The ports in the set, lowest first.
    pub(super) fn iter(self) -> impl Iterator<Item = Port> {
        let width = u64::BITS - self.0.leading_zeros();
        Port::all(width as usize).filter(move |&port| self.contains(port))
    }

    /// The other ports of a node with `degree` links.
    pub(super) fn others(self, degree: usize) -> impl Iterator<Item = Port> {
        Port::all(degree).filter(move |&port| !self.contains(port))
    }

    fn contains(self, port: Port) -> bool {
        self.0 & Self::of(port).0 != 0
    }
}

impl fmt::Debug for PortSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
