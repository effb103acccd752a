//! Single-decree Paxos, by which the voters of one configuration agree on the next.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::configuration::Configuration;
use crate::lease::{QuorumId, VoterId, Voters};
use crate::message::{Ballot, Body, MembershipMessage, Proposal};
use crate::outbox::{Outbox, To};
use crate::peer::{DiskId, Name};
use crate::record::MembershipRecord;
use crate::rule::Rule;
use crate::time::Time;

/// As an acceptor, answers a `Prepare` for `ballot`, or an `Accept` if that comes with a `value`.
/// The answer may leave only once the `record` is durable.
pub(super) fn accept(
    record: &mut MembershipRecord,
    disk: DiskId,
    ballot: Ballot,
    value: Option<Arc<Configuration>>,
) -> MembershipMessage {
    if let Some(promised) = record.promised.as_ref().filter(|promised| **promised > ballot) {
        return MembershipMessage::Outbid { ballot, round: promised.round };
    }
    record.promised = Some(ballot.clone());
    match value {
        None => MembershipMessage::Promise { ballot, disk, accepted: record.accepted.clone() },
        Some(value) => {
            record.accepted = Some(Proposal { ballot: ballot.clone(), value });
            MembershipMessage::Accepted { ballot, disk }
        }
    }
}

/// What to propose, and to whom.
#[derive(Debug)]
pub(super) struct Motion {
    /// `None` for a founding.
    pub(super) after: Option<QuorumId>,
    pub(super) value: Arc<Configuration>,
    /// The acceptors whose answers count, and how many of them make a quorum.
    pub(super) acceptors: Voters,
    pub(super) needed: usize,
}

/// One ballot of a proposer.
#[derive(Debug)]
pub(super) struct Round {
    motion: Motion,
    pub(super) ballot: Ballot,
    pub(super) until: Time,
    /// The ballot of the value that it has taken up in place of its own.
    adopted: Option<Ballot>,
    is_prepared: bool,
    answered: BTreeSet<Name>,
}

impl Round {
    pub(super) fn begin(motion: Motion, ballot: Ballot, until: Time, out: &mut Outbox) -> Self {
        let prepare = MembershipMessage::Prepare { after: motion.after, ballot: ballot.clone() };
        out.post(To::All { retry: false }, Body::Membership(prepare));
        Self { motion, ballot, until, adopted: None, is_prepared: false, answered: BTreeSet::new() }
    }

    /// Whether some acceptor may have accepted its value.
    pub(super) fn is_prepared(&self) -> bool {
        self.is_prepared
    }

    pub(super) fn handle_promise(
        &mut self,
        from: VoterId,
        accepted: Option<Proposal>,
        out: &mut Outbox,
    ) {
        if self.is_prepared || !self.motion.acceptors.records(&from) {
            return;
        }
        if let Some(Proposal { ballot, value }) = accepted
            && Some(&ballot) > self.adopted.as_ref()
            && Rule::AdoptAccepted.holds()
            && self.binds(&from, &value)
        {
            (self.adopted, self.motion.value) = (Some(ballot), value);
        }
        if self.has_quorum_with(from) {
            self.is_prepared = true;
            self.answered.clear();
            let proposal =
                Proposal { ballot: self.ballot.clone(), value: self.motion.value.clone() };
            let accept = MembershipMessage::Accept { after: self.motion.after, proposal };
            out.post(To::All { retry: false }, Body::Membership(accept));
        }
    }

    /// Whether the `value` that `acceptor` has accepted must be proposed again. A founding binds only
    /// the disks that it records, or else it could be handed on from disk to disk until none of its
    /// own is left.
    ///
    /// Two foundings still cannot both be chosen, so long as some founder has had only one disk. Each
    /// needs that disk's promise and records that disk, so the later one must take up the earlier.
    fn binds(&self, acceptor: &VoterId, value: &Configuration) -> bool {
        let recorded = value.quorum.voters.get(&acceptor.name).flatten();
        self.motion.after.is_some() || recorded.is_none_or(|disk| disk == acceptor.disk)
    }

    /// Returns the value once it is chosen.
    pub(super) fn handle_accepted(&mut self, from: VoterId) -> Option<Arc<Configuration>> {
        let counts = self.is_prepared && self.motion.acceptors.records(&from);
        (counts && self.has_quorum_with(from)).then(|| self.motion.value.clone())
    }

    fn has_quorum_with(&mut self, voter: VoterId) -> bool {
        self.answered.insert(voter.name);
        self.answered.len() >= self.motion.needed
    }
}
