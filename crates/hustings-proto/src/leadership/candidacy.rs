//! Whether this node wants to lead, and how it ranks.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Effect, Loss, Term};
use crate::config::Config;
use crate::peer::Peer;
use crate::time::Time;

/// The highest rank wins an election. The fields are compared in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Rank {
    standing: Standing,
    priority: i32,
    leading: bool,
    pub(super) peer: Peer,
}

impl Rank {
    pub(super) fn is_campaigning(&self) -> bool {
        self.standing != Standing::Bystander
    }

    /// Whether a node that now has this rank calls into doubt the election that `winner` won.
    /// A loser that would lose again does not, nor does a winner that has gone on to lead.
    pub(super) fn overturns(&self, winner: &Self) -> bool {
        if self.peer == winner.peer {
            self < winner || (self > winner && !self.leading)
        } else {
            self.is_campaigning() && self > winner
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Standing {
    /// Not campaigning. It wins only where nobody is, and then merely roots the tree.
    Bystander,
    /// Won the election of this epoch, but got no lease. Others go first, so that it cannot block
    /// one that would get it; among the benched, the one that has waited longest.
    Benched(Reverse<u64>),
    Candidate,
    /// Leads, and does not give way.
    Incumbent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Aside,
    Seeking,
    Leading,
    /// Told to stop its work. The lease is kept until it has, but no longer than this.
    Leaving {
        by: Time,
    },
}

#[derive(Debug, Default)]
pub(super) struct Candidacy {
    stage: Stage,
    /// The epoch in which it failed, and the nodes that it could reach then.
    bench: Option<(u64, Arc<[Peer]>)>,
    /// Whether it has left the bench once already because another node got the lease.
    reprieved: bool,
}

impl Candidacy {
    pub(super) fn rank(&self, me: &Peer, config: &Config) -> Rank {
        let leading = self.holds_lease();
        let standing = match (self.stage, &self.bench) {
            (Stage::Aside, _) => Standing::Bystander,
            (_, Some((epoch, _))) => Standing::Benched(Reverse(*epoch)),
            _ if leading && !config.preempt => Standing::Incumbent,
            _ => Standing::Candidate,
        };
        Rank { standing, priority: config.priority, leading, peer: me.clone() }
    }

    pub(super) fn is_seeking(&self) -> bool {
        self.stage == Stage::Seeking
    }

    pub(super) fn holds_lease(&self) -> bool {
        matches!(self.stage, Stage::Leading | Stage::Leaving { .. })
    }

    /// Whether a leader should hand over to the `winner` of an election.
    pub(super) fn gives_way(winner: &Rank, config: &Config) -> bool {
        config.preempt
            && winner.standing == Standing::Candidate
            && winner.priority > config.priority
    }

    pub(super) fn seek(&mut self) {
        if self.stage == Stage::Aside {
            self.stage = Stage::Seeking;
        }
    }

    pub(super) fn lead(&mut self) {
        *self = Self { stage: Stage::Leading, ..Self::default() };
    }

    /// Tells a leader's work to stop, which it has until `by` to do.
    pub(super) fn recall(&mut self, why: Loss, by: Time, out: &mut Vec<Effect>) {
        if self.stage == Stage::Leading {
            self.stage = Stage::Leaving { by };
            out.push(Term::Recalled(why).into());
        }
    }

    pub(super) fn stand_aside(&mut self, why: Loss, out: &mut Vec<Effect>) {
        if self.holds_lease() {
            out.push(Term::Ended(why).into());
        }
        *self = Self::default();
    }

    /// When to stop waiting for recalled work.
    pub(super) fn wake_at(&self) -> Time {
        if let Stage::Leaving { by } = self.stage { by } else { Time::NEVER }
    }

    pub(super) fn bench(&mut self, epoch: u64, members: Arc<[Peer]>) {
        self.bench = Some((epoch, members));
    }

    /// Another node has had its turn.
    pub(super) fn unbench(&mut self) {
        self.bench = None;
    }

    /// Another node leads, so whatever failed may have been mended. That is worth one more try:
    /// with `preempt`, each costs the leader its lease.
    pub(super) fn handle_leader(&mut self) {
        if !self.reprieved {
            self.reprieved = self.bench.take().is_some();
        }
    }

    /// A failure says nothing of the chances among other nodes.
    pub(super) fn handle_members(&mut self, members: &Arc<[Peer]>) {
        self.bench.take_if(|(_, then)| then != members);
    }
}
