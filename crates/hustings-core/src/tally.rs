//! The counts that a driver keeps for the collector.

use smallvec::SmallVec;

use crate::Ticks;

/// What a driver counted in a run. Counting is far cheaper than an event for each message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Messages sent, by kind.
    pub by_kind: KindCounts,
    /// Messages sent and received, by node index.
    pub by_node: Vec<Traffic>,
    /// Whether a message left by each port, in the order of nodes and then of their ports.
    pub used_ports: Vec<bool>,
    /// The bytes of all messages, where those are JSON.
    pub bytes: Option<u64>,
    /// When the last message arrived.
    pub last_delivery: Ticks,
    /// The longest that a message took, where that is known.
    pub longest_delay: Option<Ticks>,
}

/// The messages of one node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// How many it sent.
    pub sent: u64,
    /// How many it received.
    pub received: u64,
}

/// A count for each kind of message, in the order in which the kinds first appeared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KindCounts(SmallVec<[(&'static str, u64); 2]>);

impl KindCounts {
    /// Adds `count` messages of `kind`, and gives that kind's position.
    #[inline]
    pub fn add(&mut self, kind: &'static str, count: u64) -> usize {
        // A kind is nearly always the very same literal, so comparing addresses settles it.
        let same = self.0.iter().position(|&(known, _)| std::ptr::eq(known, kind));
        let position = same.unwrap_or_else(|| self.find_or_insert(kind));
        self.0[position].1 += count;
        position
    }

    #[cold]
    fn find_or_insert(&mut self, kind: &'static str) -> usize {
        self.0.iter().position(|&(known, _)| known == kind).unwrap_or_else(|| {
            self.0.push((kind, 0));
            self.0.len() - 1
        })
    }

    /// Each kind with its count.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.0.iter().copied()
    }
}
