//! Founding a successor to a cluster that has lost its majority. It rests on an operator's word
//! that the majority is lost for good.
//!
//! ```text
//! ├── finds who is left ──┼── waits out the old leases ──┤ founds the successor
//! ├───────────── calls the roll, and listens ────────────┤
//! ```
//!
//! The operator may be wrong. So until the last moment, any sign that the old majority is alive
//! aborts the recovery.

use std::collections::BTreeSet;
use std::time::Duration;

use super::identity::Identity;
use super::motions;
use super::roll_call::RollCall;
use crate::configuration::{Configuration, Floor};
use crate::io::ChangeError;
use crate::lease::{QuorumId, Timing, Voters};
use crate::message::History;
use crate::peer::Name;
use crate::rule::Rule;
use crate::time::Time;

/// At most this many predecessors of a recovered cluster are remembered.
const MAX_PREDECESSORS: usize = 16;

#[derive(Debug)]
pub(super) struct Recovery {
    /// The quorum that it is to succeed.
    basis: QuorumId,
    token_floor: u64,
    /// Its end is put off for as long as the recovery lasts, and no answer is forgotten.
    pub(super) roll: RollCall,
    /// The new voters, once they have been found.
    voters: Option<Voters>,
    /// The longest grant that a leader has been heard to ask for, and the latest such leader and time.
    leaders_binding: Duration,
    renewal: Option<(Name, Time)>,
}

impl Recovery {
    pub(super) fn new(basis: QuorumId, roll: RollCall, token_floor: u64) -> Self {
        let (voters, leaders_binding, renewal) = Default::default();
        Self { basis, token_floor, roll, voters, leaders_binding, renewal }
    }

    /// A `leader` asks for a renewal that `lasts`.
    pub(super) fn handle_renewal(&mut self, now: Time, leader: &Name, lasts: Duration) {
        self.leaders_binding = self.leaders_binding.max(lasts);
        self.renewal = Some((leader.clone(), now));
    }

    /// Returns the cluster of the voters `to` that succeeds the `known` one, once that may begin.
    pub(super) fn advance(
        &mut self,
        now: Time,
        own: &Identity,
        known: &Configuration,
        to: &BTreeSet<Name>,
    ) -> Result<Option<Configuration>, ChangeError> {
        let (old, roll) = (&known.quorum.voters, &mut self.roll);
        let alive = roll.intact(old, 0);
        let longest = own.longest_lease.max(roll.longest_lease).max(self.leaders_binding);
        // A leader that has just lost its majority asks for renewals too, but not for that long.
        let leader = self.renewal.take().filter(|(_, heard)| *heard >= roll.began + longest);
        if known.quorum.id != self.basis {
            // Another recovery has come first, or the majority was not lost after all.
            return Err(ChangeError::Conflict(known.quorum.names().cloned().collect()));
        } else if alive.len() >= old.majority()
            && (self.voters.is_none() || Rule::HearMajority.holds())
        {
            return Err(ChangeError::MajorityAlive(alive.names().cloned().collect()));
        } else if let Some((leader, _)) = leader.filter(|_| Rule::HearLeader.holds()) {
            return Err(ChangeError::LeaderAlive(leader));
        } else if now < roll.until {
            return Ok(None);
        }
        let founders =
            roll.founders(&old.names().cloned().collect(), &[History::Waiting, History::Empty]);
        if founders.len() == old.len() && !roll.has_voter() {
            return Err(ChangeError::Founding);
        }
        if self.voters.is_none() {
            self.voters = Some(motions::disks_of(to, roll)?);
            roll.until = roll.unbound_at;
        }
        // A leader renews four times a lease, so one that lives is heard within the extra quarter.
        roll.until = roll.until.max(roll.began + Timing::longest_binding(longest));
        Ok(self.voters.take_if(|_| now >= roll.until).map(|voters| {
            let floor = roll.highest.max(known.floor).max(Floor::at(self.token_floor));
            let succeeds = [known.cluster()].into_iter().chain(known.succeeds.iter().copied());
            let succeeds = succeeds.take(MAX_PREDECESSORS).collect();
            Configuration { succeeds, ..motions::new_cluster(now, own, roll, voters, floor) }
        }))
    }
}
