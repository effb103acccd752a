//! Whether this node wants to lead, and how it ranks.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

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
    },
}

#[derive(Debug)]
pub(super) struct Candidacy {
    me: Peer,
    priority: i32,
    preempt: bool,
    grace: Duration,
    /// The user's latest campaign.
    call: CallId,
    stage: Stage,
    /// The epoch that it won to no avail, and the nodes that it could reach then.
    failure: Option<(u64, Arc<[Member]>)>,
    /// Whether one failure has been forgiven already because another node got the lease.
    is_forgiven: bool,
}

impl Candidacy {
    pub(super) fn new(settings: &Settings) -> Self {
        let &Settings { priority, preempt, grace, .. } = settings;
        let (me, call, stage) = (settings.me.clone(), CallId::default(), Stage::Idle);
        Self { me, priority, preempt, grace, call, stage, failure: None, is_forgiven: false }
    }

    pub(super) fn me(&self) -> &Peer {
        &self.me
    }

    pub(super) fn rank(&self, is_newcomer: bool) -> Rank {
        let leading = self.holds_lease();
        let tier = match (self.stage, &self.failure) {
            (Stage::Idle, _) => Tier::Bystander,
            (_, Some((epoch, _))) => Tier::Failed(Reverse(*epoch)),
            _ if leading && !self.preempt => Tier::Incumbent,
            _ if is_newcomer && !leading => Tier::Newcomer,
            _ => Tier::Candidate,
        };
        Rank { tier, priority: self.priority, leading, peer: self.me.clone() }
    }

    pub(super) fn is_seeking(&self) -> bool {
        self.stage == Stage::Seeking
    }

    pub(super) fn holds_lease(&self) -> bool {
        matches!(self.stage, Stage::Leading | Stage::Leaving { .. })
    }

    /// Whether a leader should hand over to the `winner` of an election.
    pub(super) fn gives_way(&self, winner: &Rank) -> bool {
        self.preempt && winner.tier == Tier::Candidate && winner.priority > self.priority
    }

    pub(super) fn seek(&mut self, call: CallId) {
        if self.stage == Stage::Idle {
            (self.call, self.stage) = (call, Stage::Seeking);
        }
    }

    pub(super) fn lead(&mut self, token: u64, until: Time, out: &mut Outbox) {
        (self.stage, self.failure, self.is_forgiven) = (Stage::Leading, None, false);
        self.tell(Term::Began { token, until }, out);
    }

    pub(super) fn tell(&self, term: Term, out: &mut Outbox) {
        out.tell(Notice::Term(self.call, term));
    }

    /// Tells a leader's work to stop, which it has the grace period to do.
    pub(super) fn recall(&mut self, now: Time, why: Loss, out: &mut Outbox) {
        if self.stage == Stage::Leading {
            self.stage = Stage::Leaving { by: now + self.grace };
            self.tell(Term::Recalled(why), out);
        }
    }

    pub(super) fn end(&mut self, why: Loss, out: &mut Outbox) {
        if self.holds_lease() {
            self.tell(Term::Ended(why), out);
        }
        (self.stage, self.failure, self.is_forgiven) = (Stage::Idle, None, false);
    }

    /// When to stop waiting for recalled work.
    pub(super) fn wake_at(&self) -> Time {
        if let Stage::Leaving { by } = self.stage { by } else { Time::NEVER }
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
