//! Ids, ports and time.

use std::fmt;
use std::time::Duration;

/// A node's identifier, distinct within its network.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u64);

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One end of a link, as its node numbers it: from 0 up to the node's degree.
///
/// Nodes address ports, never neighbours: on a ring of two, both ports lead to the same node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port(u32);

impl Port {
    /// On an oriented ring, the port to the successor.
    pub const NEXT: Self = Self(0);
    /// On an oriented ring, the port to the predecessor.
    pub const PREV: Self = Self(1);
    /// On a torus, the port to the next column.
    pub const EAST: Self = Self(0);
    /// On a torus, the port to the previous column.
    pub const WEST: Self = Self(1);
    /// On a torus, the port to the next row.
    pub const SOUTH: Self = Self(2);
    /// On a torus, the port to the previous row.
    pub const NORTH: Self = Self(3);

    /// The port with this number.
    #[inline]
    pub const fn new(index: usize) -> Self {
        // Saturating keeps an absurd number from naming a port that exists.
        Self(if index > u32::MAX as usize { u32::MAX } else { index as u32 })
    }

    /// This port's number.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// On a ring or a torus, the port that continues in a straight line.
    #[inline]
    pub const fn opposite(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// The ports of a node with `degree` links, in order.
    #[inline]
    pub fn all(degree: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..degree).map(Self::new)
    }
}

impl fmt::Debug for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p{}", self.0)
    }
}

/// A moment or a span of time: rounds on a synchronous network, nanoseconds on any other.
///
/// The counter is this wide because synchronous algorithms wait exponentially long in their ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticks(pub u128);

impl Ticks {
    /// The last moment of the virtual clock. A timer that is set for later never runs out.
    pub const HORIZON: Self = Self(u128::MAX >> 1);

    /// As a span of real time, or the longest that 64 bits of nanoseconds hold.
    pub fn duration(self) -> Duration {
        Duration::from_nanos(self.0.try_into().unwrap_or(u64::MAX))
    }
}

impl From<Duration> for Ticks {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos())
    }
}
