//! Whether this node wants to lead, and how it ranks.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use super::preemption::Preemption;
use crate::io::{Loss, Notice, Term};
use crate::message::Member;
use crate::outbox::Outbox;
use crate::peer::{CallId, Peer};
use crate::rank::{Rank, Tier};
use crate::settings::Settings;
use crate::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Idle,
    Seeking,
    Leading,
    /// Told to stop its work. The lease is kept until it has, but no longer than this.
    Leaving {
        by: Time,
        why: Loss,
    },
}

#[derive(Debug)]
pub(super) struct Candidacy {
    me: Peer,
    priority: i32,
    preemption: Preemption,
    grace: Duration,
    /// The user's latest campaign.
    call: CallId,
    stage: Stage,
    /// The epoch that it won to no avail, and the nodes that it could reach then.
    failure: Option<(u64, Arc<[Member]>)>,
    /// Whether one failure has been forgiven already because another node got the lease.
    is_forgiven: bool,
    /// While this is set, a campaign waits.
    pub(super) is_drained: bool,
    /// The last leader has named this node, which goes first until then.
    nominated_until: Option<Time>,
}

impl Candidacy {
    pub(super) fn new(settings: &Settings) -> Self {
        let &Settings { priority, preempt, grace, .. } = settings;
        Self {
            me: settings.me.clone(),
            priority,
            preemption: Preemption::new(preempt),
            grace,
            call: CallId::default(),
            stage: Stage::Idle,
            failure: None,
            is_forgiven: false,
            is_drained: false,
            nominated_until: None,
        }
    }

    pub(super) fn me(&self) -> &Peer {
        &self.me
    }

    pub(super) fn rank(&self, is_newcomer: bool) -> Rank {
        let leading = self.holds_lease();
        let tier = match (self.stage, &self.failure) {
            (Stage::Idle, _) => Tier::Bystander,
            (Stage::Seeking, _) if self.is_drained => Tier::Bystander,
            (_, Some((epoch, _))) => Tier::Failed(Reverse(*epoch)),
            _ if leading && !self.preemption.is_allowed() => Tier::Incumbent,
            _ if !leading && self.nominated_until.is_some() => Tier::Successor,
            _ if is_newcomer && !leading => Tier::Newcomer,
            _ => Tier::Candidate,
        };
        Rank { tier, priority: self.priority, leading, peer: self.me.clone() }
    }

    pub(super) fn is_seeking(&self) -> bool {
        self.stage == Stage::Seeking && !self.is_drained
    }

    pub(super) fn holds_lease(&self) -> bool {
        matches!(self.stage, Stage::Leading | Stage::Leaving { .. })
    }

    /// Whether a leader should hand over to the `winner` of an election.
    pub(super) fn gives_way(&self, winner: &Rank) -> bool {
        self.preemption.is_allowed()
            && winner.tier == Tier::Candidate
            && winner.priority > self.priority
    }

    pub(super) fn seek(&mut self, call: CallId) {
        if self.stage == Stage::Idle {
            (self.call, self.stage) = (call, Stage::Seeking);
        }
    }

    pub(super) fn nominate(&mut self, until: Time) {
        self.nominated_until = Some(until);
    }

    pub(super) fn lead(&mut self, now: Time, token: u64, until: Time, out: &mut Outbox) {
        self.preemption.handle_won(now);
        self.nominated_until = None;
        (self.stage, self.failure, self.is_forgiven) = (Stage::Leading, None, false);
        self.tell(Term::Began { token, until }, out);
    }

    pub(super) fn tell(&self, term: Term, out: &mut Outbox) {
        out.tell(Notice::Term(self.call, term));
    }

    /// Tells a leader's work to stop, which it has the grace period to do.
    pub(super) fn recall(&mut self, now: Time, why: Loss, out: &mut Outbox) {
        if self.stage == Stage::Leading {
            self.stage = Stage::Leaving { by: now + self.grace, why };
            self.tell(Term::Recalled(why), out);
        }
    }

    pub(super) fn end(&mut self, now: Time, why: Loss, out: &mut Outbox) {
        if let Stage::Leaving { why: Loss::Preempted, .. } = self.stage {
            self.preemption.handle_gave_way(now);
        }
        if self.holds_lease() {
            self.tell(Term::Ended(why), out);
        }
        (self.stage, self.failure, self.is_forgiven) = (Stage::Idle, None, false);
    }

    /// When to stop waiting for recalled work.
    pub(super) fn grace_ends(&self) -> Time {
        if let Stage::Leaving { by, .. } = self.stage { by } else { Time::NEVER }
    }

    pub(super) fn wake_at(&self) -> Time {
        let nomination = self.nominated_until.unwrap_or(Time::NEVER);
        self.grace_ends().min(self.preemption.wake_at()).min(nomination)
    }

    pub(super) fn handle_timeout(&mut self, now: Time) {
        self.preemption.handle_timeout(now);
        self.nominated_until.take_if(|until| now >= *until);
    }

    pub(super) fn fail(&mut self, epoch: u64, members: Arc<[Member]>) {
        self.failure = Some((epoch, members));
    }

    /// Another node has had its turn.
    pub(super) fn handle_vacancy(&mut self) {
        self.failure = None;
    }

    /// Another node leads, so whatever failed may have been mended. That is worth one more try:
    /// with `preempt`, each costs the leader its lease.
    pub(super) fn handle_leader(&mut self) {
        if !self.is_forgiven {
            self.is_forgiven = self.failure.take().is_some();
        }
    }

    /// A failure says nothing of the chances among other nodes.
    pub(super) fn handle_members(&mut self, members: &Arc<[Member]>) {
        self.failure.take_if(|(_, then)| then != members);
    }
}
