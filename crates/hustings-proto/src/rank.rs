//! The order in which nodes win elections.

use std::cmp::Reverse;

use crate::peer::Peer;

/// The highest rank wins an election. The fields are compared in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rank {
    pub(crate) tier: Tier,
    pub(crate) priority: i32,
    pub(crate) leading: bool,
    pub(crate) peer: Peer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Tier {
    /// Not campaigning. It wins only where nobody is, and then merely roots the tree.
    Bystander,
    /// Won the election of this epoch, but got no lease. Others go first, so that it cannot block
    /// one that would get it; among those that failed, the one that has waited longest.
    Failed(Reverse<u64>),
    /// Has no vote, and has only just started. It may be crashing over and over, and each time that
    /// it died while asking, the voters would be bound for a lease.
    Newcomer,
    Candidate,
    /// The last leader has named it, as that was drained.
    Successor,
    /// Leads, and does not give way.
    Incumbent,
}

impl Rank {
    pub(crate) fn is_campaigning(&self) -> bool {
        self.tier != Tier::Bystander
    }

    /// Whether a node that now has this rank calls into doubt the election that `winner` won.
    /// A loser that would lose again does not, nor does a winner that has gone on to lead.
    pub(crate) fn overturns(&self, winner: &Self) -> bool {
        if self.peer == winner.peer {
            self < winner || (self > winner && !self.leading)
        } else {
            self.is_campaigning() && self > winner
        }
    }
}
