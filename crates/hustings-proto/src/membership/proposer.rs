//! Bringing the next configuration about: a roll call, and then a round of Paxos.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::hazard;
use super::identity::{Identity, Role};
use super::motions;
use super::paxos::{Motion, Round};
use super::roll_call::{Caller, RollCall};
use crate::configuration::Configuration;
use crate::io::ChangeError;
use crate::message::{Ballot, History, Member};
use crate::outbox::Outbox;
use crate::peer::Name;
use crate::rule::Rule;
use crate::time::Time;

/// What a user's order needs to have proposed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Wanted<'a> {
    Change(&'a BTreeSet<Name>),
    Founding { voters: &'a BTreeSet<Name>, token_floor: u64 },
}

impl<'a> Wanted<'a> {
    fn voters(self) -> &'a BTreeSet<Name> {
        let (Self::Change(voters) | Self::Founding { voters, .. }) = self;
        voters
    }
}

#[derive(Debug, Default)]
pub(super) struct Proposer {
    stage: Stage,
    /// No attempt begins before this.
    not_before: Time,
    /// The highest round that it has used or heard of.
    round: u64,
    /// When to take over a proposal that this node has accepted, should nothing come of it.
    resume_at: Option<Time>,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Idle,
    Calling(RollCall),
    Voting(Round),
}

impl Proposer {
    pub(super) fn roll_call(&mut self) -> Option<&mut RollCall> {
        if let Stage::Calling(roll) = &mut self.stage { Some(roll) } else { None }
    }

    pub(super) fn round(&mut self, ballot: &Ballot) -> Option<&mut Round> {
        match &mut self.stage {
            Stage::Voting(round) if round.ballot == *ballot => Some(round),
            _ => None,
        }
    }

    /// Whether it has asked the acceptors to accept a value.
    pub(super) fn has_proposed(&self) -> bool {
        matches!(&self.stage, Stage::Voting(round) if round.is_prepared())
    }

    /// Drops any attempt, since what it was for has changed.
    pub(super) fn reset(&mut self) {
        *self = Self { round: self.round, ..Self::default() };
    }

    /// More nodes are in reach, so a roll call may find more than the last one did.
    pub(super) fn handle_link(&mut self) {
        if !matches!(self.stage, Stage::Voting(_)) {
            self.not_before = Time::ZERO;
        }
    }

    /// Leaves the founding to a rival `until` then. A founding needs every founder, so any rival
    /// can spoil it, and with many founders a random pause alone leaves no gap long enough.
    pub(super) fn yield_until(&mut self, until: Time) {
        (self.stage, self.not_before) = (Stage::Idle, until);
    }

    pub(super) fn handle_outbid(&mut self, now: Time, ballot: &Ballot, round: u64) {
        self.round = self.round.max(round);
        if let Some(own) = self.round(ballot) {
            own.until = now;
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        match &self.stage {
            Stage::Idle if self.not_before > Time::ZERO => self.not_before,
            Stage::Idle => self.resume_at.unwrap_or(Time::NEVER),
            Stage::Calling(roll) => roll.wake_at(),
            Stage::Voting(round) => round.until,
        }
    }

    /// Works towards the voters that the user `wants`, or else towards what this node needs: a
    /// cluster, or a place in it for its disk. An error is one for the user.
    pub(super) fn advance(
        &mut self,
        now: Time,
        own: &Identity,
        wants: Option<Wanted<'_>>,
        members: &[Member],
        caller: &mut Caller,
        out: &mut Outbox,
    ) -> Result<(), ChangeError> {
        let known = own.configuration();
        match &mut self.stage {
            Stage::Idle => self.consider(now, own, wants, caller, out),
            Stage::Calling(roll) => {
                let is_over = now >= roll.until;
                let motion = match (known, wants) {
                    (Some(known), Some(Wanted::Change(to))) => {
                        ordered_change(known, to, roll, is_over, members).map(Some)
                    }
                    (None, Some(Wanted::Founding { voters, token_floor })) => {
                        motions::found_without_the_absent(now, own, roll, voters, token_floor)
                    }
                    _ => Ok(unasked_motion(now, own, roll, caller.timeout)),
                };
                match motion {
                    Ok(Some(motion)) => {
                        let promised =
                            own.record.promised.as_ref().map_or(0, |ballot| ballot.round);
                        self.round = self.round.max(promised).saturating_add(1);
                        let ballot = Ballot { round: self.round, proposer: own.me.clone() };
                        self.stage =
                            Stage::Voting(Round::begin(motion, ballot, now + caller.timeout, out));
                    }
                    _ if now < roll.until => {}
                    failed => {
                        self.back_off(now, own, caller);
                        failed?;
                    }
                }
            }
            Stage::Voting(round) if now >= round.until => self.back_off(now, own, caller),
            Stage::Voting(_) => {}
        }
        Ok(())
    }

    /// Begins a roll call, if there is cause for one.
    fn consider(
        &mut self,
        now: Time,
        own: &Identity,
        wants: Option<Wanted<'_>>,
        caller: &mut Caller,
        out: &mut Outbox,
    ) {
        let known = own.configuration();
        if own.record.accepted.is_some() && own.is_voter() {
            self.resume_at.get_or_insert(now + 3 * caller.timeout);
        }
        if now < self.not_before {
            return;
        }
        self.not_before = Time::ZERO;
        let may_change = known.is_some_and(|known| known.quorum.next.is_none());
        let needs_place = own.record.disk.is_some() && own.role() == Role::Wiped;
        let is_due = needs_place || self.resume_at.is_some_and(|at| now >= at);
        match own.history(now) {
            _ if may_change && is_due || wants.is_some() => {}
            History::Empty | History::Inherited => {}
            _ if own.is_founder() => {
                return self.not_before = own.unbound_from.max(own.abstains_until);
            }
            _ => return self.resume_at = self.resume_at.filter(|_| may_change),
        }
        let voters = known.iter().flat_map(|known| known.quorum.names());
        let founders = own.founders.iter().filter(|_| own.is_founder() || known.is_none());
        let names = voters.chain(founders).chain(wants.into_iter().flat_map(Wanted::voters));
        self.stage = Stage::Calling(caller.call(now, names.cloned().collect(), out));
    }

    /// Pauses for a span that differs from node to node, so that proposers do not duel for ever.
    fn back_off(&mut self, now: Time, own: &Identity, caller: &Caller) {
        let share = (own.me.random(caller.calls()) % 64 + 1) as u32;
        (self.stage, self.not_before) = (Stage::Idle, now + caller.timeout * share / 128);
    }
}

/// A change to the voters `to`, unless it would let some founders found a second cluster. The
/// `members` of the latest tree tell of the nodes that the roll call does not ask.
fn ordered_change(
    known: &Configuration,
    to: &BTreeSet<Name>,
    roll: &RollCall,
    is_over: bool,
    members: &[Member],
) -> Result<Motion, ChangeError> {
    let motion = motions::change(known, to, roll, is_over)?;
    let unheard = members.iter().filter(|member| roll.disks(&member.peer.name).next().is_none());
    let unheard = unheard.map(|member| (&member.peer.name, &*member.founders));
    let running = Vec::from_iter(roll.lists().chain(unheard));
    let from = known.quorum.voters.names().cloned().collect();
    match hazard::created(&from, to, running.into_iter()) {
        Some(hazard) if Rule::RefuseHazard.holds() => Err(ChangeError::Hazard(hazard)),
        _ => Ok(motion),
    }
}

/// What a node proposes of its own accord. It may cut the `roll` call short.
fn unasked_motion(
    now: Time,
    own: &Identity,
    roll: &mut RollCall,
    timeout: Duration,
) -> Option<Motion> {
    let is_over = now >= roll.until;
    let founding =
        |roll: &RollCall| own.accepts(now, None).then(|| motions::found(now, own, roll))?;
    let Some(known) = own.configuration() else {
        // A majority of disks of format 1 is enough, but it waits a little to record the rest too.
        let motion = founding(roll)?;
        roll.until = roll.until.min(roll.began + timeout / 8);
        return (now >= roll.until || roll.is_complete()).then_some(motion);
    };
    let names = known.quorum.voters.names().cloned().collect();
    match motions::change(known, &names, roll, is_over).ok().filter(|_| known.quorum.next.is_none())
    {
        Some(motion) => match &own.record.accepted {
            Some(accepted) if own.is_voter() => {
                Some(Motion { value: Arc::clone(&accepted.value), ..motion })
            }
            _ => is_news(&motion.value).then_some(motion),
        },
        None => founding(roll).filter(|_| is_over),
    }
}

fn is_news(joint: &Configuration) -> bool {
    joint.quorum.next.as_ref() != Some(&joint.quorum.voters)
}
