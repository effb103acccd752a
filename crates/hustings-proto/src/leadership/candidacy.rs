//! How this node ranks in an election.

use std::cmp::Reverse;
use std::sync::Arc;

use super::preemption::Preemption;
use crate::message::Member;
use crate::peer::{CallId, Peer};
use crate::rank::{Rank, Tier};
use crate::settings::Settings;
use crate::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Idle,
    Seeking(CallId),
    Leading { call: CallId, is_preempted: bool },
}

#[derive(Debug)]
pub(super) struct Candidacy {
    me: Peer,
    priority: i32,
    preemption: Preemption,
    stage: Stage,
    /// The epoch that it won to no avail, and the nodes that it could reach then.
    failure: Option<(u64, Arc<[Member]>)>,
    /// Whether one failure has been forgiven already because another node got the lease.
    is_forgiven: bool,
    /// The last leader has named this node, which goes first until then.
    nominated_until: Option<Time>,
}

impl Candidacy {
    pub(super) fn new(settings: &Settings) -> Self {
        let &Settings { priority, preempt, .. } = settings;
        Self {
            me: settings.me.clone(),
            priority,
            preemption: Preemption::new(preempt),
            stage: Stage::Idle,
            failure: None,
            is_forgiven: false,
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
            (_, Some((epoch, _))) => Tier::Failed(Reverse(*epoch)),
            _ if leading && !self.preemption.is_allowed() => Tier::Incumbent,
            _ if !leading && self.nominated_until.is_some() => Tier::Successor,
            _ if is_newcomer && !leading => Tier::Newcomer,
            _ => Tier::Candidate,
        };
        Rank { tier, priority: self.priority, leading, peer: self.me.clone() }
    }

    /// The campaign, while it waits for the leadership.
    pub(super) fn seeking(&self) -> Option<CallId> {
        if let Stage::Seeking(call) = self.stage { Some(call) } else { None }
    }

    pub(super) fn is_for(&self, id: CallId) -> bool {
        matches!(self.stage, Stage::Seeking(call) | Stage::Leading { call, .. } if call == id)
    }

    pub(super) fn holds_lease(&self) -> bool {
        matches!(self.stage, Stage::Leading { .. })
    }

    /// The campaign, if it leads and should now hand over to the `winner` of an election.
    pub(super) fn give_way(&mut self, winner: &Rank) -> Option<CallId> {
        let Stage::Leading { call, is_preempted: is_preempted @ false } = &mut self.stage else {
            return None;
        };
        *is_preempted = self.preemption.is_allowed()
            && winner.tier == Tier::Candidate
            && winner.priority > self.priority;
        is_preempted.then_some(*call)
    }

    pub(super) fn seek(&mut self, call: CallId) {
        assert_eq!(self.stage, Stage::Idle, "campaigns take turns");
        self.stage = Stage::Seeking(call);
    }

    pub(super) fn nominate(&mut self, until: Time) {
        self.nominated_until = Some(until);
    }

    pub(super) fn lead(&mut self, now: Time, call: CallId) {
        self.preemption.handle_won(now);
        (self.stage, self.nominated_until) = (Stage::Leading { call, is_preempted: false }, None);
        (self.failure, self.is_forgiven) = (None, false);
    }

    pub(super) fn end(&mut self, now: Time) {
        if let Stage::Leading { is_preempted: true, .. } = self.stage {
            self.preemption.handle_gave_way(now);
        }
        (self.stage, self.failure, self.is_forgiven) = (Stage::Idle, None, false);
    }

    pub(super) fn wake_at(&self) -> Time {
        self.preemption.wake_at().min(self.nominated_until.unwrap_or(Time::NEVER))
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
