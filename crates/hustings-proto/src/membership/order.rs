//! A user's order for other voters, from the call until they are safely in place.

use std::collections::BTreeSet;

use super::handover::Handover;
use super::identity::Identity;
use super::motions;
use super::roll_call::{Caller, RollCall};
use crate::configuration::{Configuration, Floor};
use crate::io::{Change, ChangeError};
use crate::lease::{QuorumId, Voters};
use crate::outbox::Outbox;
use crate::peer::{CallId, Name};
use crate::time::Time;

/// An order fails once it has got nowhere in the time of this many roll calls.
const PATIENCE: u32 = 8;

#[derive(Debug)]
pub(super) struct Order {
    pub(super) call: CallId,
    /// The quorum when it was given, its voters, and those that the order wants.
    basis: QuorumId,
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
    /// A recovery asks who is left, and then waits out the old leases.
    Searching {
        roll: RollCall,
        token_floor: u64,
    },
    Recovering {
        until: Time,
        voters: Voters,
        highest: Floor,
    },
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

impl Order {
    pub(super) fn new(
        now: Time,
        (call, change): (CallId, Change),
        known: &Configuration,
        caller: &mut Caller,
        out: &mut Outbox,
    ) -> Result<Self, ChangeError> {
        let from = names(&known.quorum.voters);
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
        let stage = token_floor.map_or(Stage::Changing, |token_floor| Stage::Searching {
            roll: caller.call(now, &from | &to, out),
            token_floor,
        });
        Ok(Self {
            call,
            basis: known.quorum.id,
            from,
            to,
            stage,
            give_up: now + PATIENCE * caller.patience,
            is_proposed: false,
        })
    }

    /// The voters to propose, if that is what it needs now.
    pub(super) fn wants(&self, known: &Configuration) -> Option<&BTreeSet<Name>> {
        (matches!(self.stage, Stage::Changing) && known.quorum.next.is_none()).then_some(&self.to)
    }

    pub(super) fn roll_call(&mut self) -> Option<&mut RollCall> {
        match &mut self.stage {
            Stage::Searching { roll, .. } | Stage::Confirming(roll) => Some(roll),
            Stage::Changing | Stage::Recovering { .. } => None,
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        match &self.stage {
            Stage::Changing => self.give_up,
            Stage::Searching { roll, .. } | Stage::Confirming(roll) => roll.wake_at(),
            Stage::Recovering { until, .. } => *until,
        }
    }

    pub(super) fn advance(
        &mut self,
        now: Time,
        (own, handover): (&Identity, Option<&Handover>),
        caller: &mut Caller,
        out: &mut Outbox,
    ) -> Result<Progress, ChangeError> {
        let known = own.configuration().ok_or(ChangeError::NoCluster)?;
        let quorum = &known.quorum;
        let patience = PATIENCE * caller.patience;
        match &self.stage {
            Stage::Changing => {
                let heading_for = names(quorum.next.as_ref().unwrap_or(&quorum.voters));
                if heading_for == self.to && quorum.next.is_none() {
                    self.stage = Stage::Confirming(caller.call(now, self.to.clone(), out));
                    self.give_up = now + patience;
                } else if heading_for != self.to && heading_for != self.from {
                    return Err(ChangeError::Conflict(Vec::from_iter(heading_for)));
                } else if let Some(handover) = handover.filter(|handover| handover.is_assured()) {
                    self.give_up = handover.wake_at() + patience;
                }
            }
            // Another recovery has come first, or the majority was not lost after all.
            Stage::Searching { .. } | Stage::Recovering { .. } if quorum.id != self.basis => {
                return Err(ChangeError::Conflict(quorum.names().cloned().collect()));
            }
            Stage::Searching { roll, token_floor } if now >= roll.until => {
                let voters = motions::recover(known, &self.to, roll)?;
                let until = roll.unbound_at.max(roll.began + own.longest_binding);
                let highest = roll.highest.max(Floor::at(*token_floor));
                (self.stage, self.give_up) =
                    (Stage::Recovering { until, voters, highest }, until + patience);
            }
            Stage::Recovering { until, voters, highest } if now >= *until => {
                let successor = motions::successor(now, own, known, (voters.clone(), *highest));
                (self.stage, self.from) = (Stage::Changing, self.to.clone());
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
            Stage::Searching { .. } | Stage::Recovering { .. } => return Ok(Progress::Pending),
        }
        if now >= self.give_up { Err(ChangeError::Interrupted) } else { Ok(Progress::Pending) }
    }
}
