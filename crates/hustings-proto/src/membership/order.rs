//! A user's request to change the voters, from the call until the new voters are safely in place.

use std::collections::BTreeSet;

use super::handover::Handover;
use super::identity::Identity;
use super::proposer::Wanted;
use super::recovery::Recovery;
use super::roll_call::{Caller, RollCall};
use crate::configuration::Configuration;
use crate::io::{Change, ChangeError};
use crate::lease::Voters;
use crate::outbox::Outbox;
use crate::peer::{CallId, Name};
use crate::time::Time;

/// An order fails once it has got nowhere in the time of this many roll calls.
const ROLL_CALLS: u32 = 8;

#[derive(Debug)]
pub(super) struct VoterChange {
    pub(super) call: CallId,
    /// The voters when it was given, and those that it wants.
    from: BTreeSet<Name>,
    pub(super) to: BTreeSet<Name>,
    stage: Stage,
    give_up: Time,
    /// Whether voters may have heard of it, and so may carry it out whatever this node does.
    pub(super) is_proposed: bool,
}

#[derive(Debug)]
enum Stage {
    Changing,
    /// A recovery where there is no cluster yet, since some founders have not come.
    Founding {
        token_floor: u64,
    },
    Recovering(Recovery),
    /// The old voters may be stopped only once a majority of the new has stored that it is alone.
    Confirming(RollCall),
}

/// What an order has come to.
#[derive(Debug)]
pub(super) enum Progress {
    Pending,
    Recovered(Configuration),
    Done,
}

fn names(voters: &Voters) -> BTreeSet<Name> {
    voters.names().cloned().collect()
}

impl VoterChange {
    pub(super) fn new(
        now: Time,
        call: CallId,
        change: Change,
        own: &Identity,
        caller: &mut Caller,
        out: &mut Outbox,
    ) -> Result<Self, ChangeError> {
        let known = own.configuration();
        let from = match (known, &change) {
            (Some(known), _) => names(&known.quorum.voters),
            (None, Change::Recover { .. }) if !own.founders.is_empty() => (*own.founders).clone(),
            (None, _) => return Err(ChangeError::NoCluster),
        };
        let (to, token_floor) = match change {
            Change::Set(to) => (to, None),
            Change::Add(added) => (&from | &added, None),
            Change::Remove(removed) if removed.is_subset(&from) => (&from - &removed, None),
            Change::Remove(removed) => {
                return Err(ChangeError::NotAVoter(Vec::from_iter(&removed - &from)));
            }
            Change::Recover { voters, token_floor } => (voters, Some(token_floor)),
        };
        if to.is_empty() {
            return Err(ChangeError::Empty);
        }
        let stage = match (known, token_floor) {
            (_, None) => Stage::Changing,
            (None, Some(token_floor)) => Stage::Founding { token_floor },
            (Some(known), Some(token_floor)) => {
                let roll = caller.call(now, &from | &to, out);
                Stage::Recovering(Recovery::new(known.quorum.id, roll, token_floor))
            }
        };
        Ok(Self {
            call,
            from,
            to,
            stage,
            give_up: now + ROLL_CALLS * caller.timeout,
            is_proposed: false,
        })
    }

    /// What to propose, if it needs a proposal now.
    pub(super) fn wants(&self, known: Option<&Configuration>) -> Option<Wanted<'_>> {
        match (&self.stage, known) {
            (Stage::Changing, Some(known)) if known.quorum.next.is_none() => {
                Some(Wanted::Change(&self.to))
            }
            (&Stage::Founding { token_floor }, None) => {
                Some(Wanted::Founding { voters: &self.to, token_floor })
            }
            _ => None,
        }
    }

    pub(super) fn recovery(&mut self) -> Option<&mut Recovery> {
        if let Stage::Recovering(recovery) = &mut self.stage { Some(recovery) } else { None }
    }

    pub(super) fn roll_call(&mut self) -> Option<&mut RollCall> {
        match &mut self.stage {
            Stage::Recovering(Recovery { roll, .. }) | Stage::Confirming(roll) => Some(roll),
            Stage::Changing | Stage::Founding { .. } => None,
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        match &self.stage {
            Stage::Changing => self.give_up,
            // The proposer ends it, if too few founders answer.
            Stage::Founding { .. } => Time::NEVER,
            Stage::Recovering(Recovery { roll, .. }) | Stage::Confirming(roll) => roll.wake_at(),
        }
    }

    pub(super) fn advance(
        &mut self,
        now: Time,
        own: &Identity,
        handover: Option<&Handover>,
        caller: &mut Caller,
        out: &mut Outbox,
    ) -> Result<Progress, ChangeError> {
        let Some(known) = own.configuration() else { return Ok(Progress::Pending) };
        let quorum = &known.quorum;
        let time_limit = ROLL_CALLS * caller.timeout;
        if let Stage::Founding { .. } = self.stage {
            (self.stage, self.from, self.give_up) =
                (Stage::Changing, self.to.clone(), now + time_limit);
        }
        match &mut self.stage {
            Stage::Changing | Stage::Founding { .. } => {
                let heading_for = names(quorum.next.as_ref().unwrap_or(&quorum.voters));
                if heading_for == self.to && quorum.next.is_none() {
                    self.stage = Stage::Confirming(caller.call(now, self.to.clone(), out));
                    self.give_up = now + time_limit;
                } else if heading_for != self.to && heading_for != self.from {
                    return Err(ChangeError::Conflict(Vec::from_iter(heading_for)));
                } else if let Some(handover) = handover.filter(|handover| handover.is_assured()) {
                    self.give_up = handover.wake_at() + time_limit;
                }
            }
            Stage::Recovering(recovery) => {
                let Some(successor) = recovery.advance(now, own, known, &self.to)? else {
                    return Ok(Progress::Pending);
                };
                (self.stage, self.from, self.give_up) =
                    (Stage::Changing, self.to.clone(), now + time_limit);
                return Ok(Progress::Recovered(successor));
            }
            Stage::Confirming(roll) => {
                let is_superseded = names(&quorum.voters) != self.to;
                if is_superseded
                    || roll.intact(&quorum.voters, quorum.id.number).len()
                        >= quorum.voters.majority()
                {
                    return Ok(Progress::Done);
                } else if now >= roll.until {
                    self.stage = Stage::Confirming(caller.call(now, self.to.clone(), out));
                }
            }
        }
        if now >= self.give_up { Err(ChangeError::Interrupted) } else { Ok(Progress::Pending) }
    }
}
