//! The life cycle of each call that the user makes for the leadership, a key or a watch.
//!
//! ```text
//! Queued ──► Waiting ──► Held ──► Recalled ──► the user ends it, or the grace period does
//!               │          └─────────┴───────► its lease is lost
//!               └─► refused
//! ```
//!
//! This part is the same whoever grants the leases. It gives [`Command`]s to the grantor and gets
//! [`Report`]s back, and it alone tells the user of them. A grant is never given back before its user
//! has ended the call, or has been told that the grant is over.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use crate::declaration::Declaration;
use crate::io::{Call, CallEvent, Loss, Notice, Refusal, Scope};
use crate::message::KeyLimit;
use crate::outbox::{Command, Outbox, Report};
use crate::peer::CallId;
use crate::settings::{GrantedBy, Settings};
use crate::time::Time;

#[derive(Debug)]
pub(crate) struct Grants {
    grace: Duration,
    is_client: bool,
    declared: Declaration,
    /// The most calls for keys that may be open, and what the next is told.
    key_limit: (usize, Refusal),
    calls: BTreeMap<CallId, (Kind, Stage)>,
    /// How many of them are for keys, and how many are watches.
    keys: usize,
    watches: usize,
    /// Only the first is passed on. It keeps its place until its user ends it, even if it is lost.
    campaigns: VecDeque<CallId>,
    /// When the grace period of each recalled grant ends.
    recalled: BTreeSet<(Time, CallId)>,
    /// The drains that wait for those.
    drains: Vec<CallId>,
    is_drained: bool,
    life: Life,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Campaign,
    Key { outlasts_drain: bool },
    Watch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// A campaign that is behind another, or on a node that is drained.
    Queued,
    Waiting,
    Held,
    /// Its work has been told to stop, and keeps the grant until then.
    Recalled(Time),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    Running,
    Stopping,
    /// It holds nothing, and has told the grantor to close.
    Stopped,
}

fn tell(call: CallId, event: CallEvent, out: &mut Outbox) {
    out.tell(Notice::Call(call, event));
}

impl Kind {
    fn is_under(self, scope: Scope) -> bool {
        matches!(
            (self, scope),
            (Self::Campaign, Scope::Leadership) | (Self::Key { .. }, Scope::Keys)
        )
    }
}

impl Stage {
    fn is_granted(self) -> bool {
        matches!(self, Self::Held | Self::Recalled(_))
    }
}

impl Grants {
    pub(crate) fn new(settings: &Settings) -> Self {
        let key_limit = match settings.granted_by {
            GrantedBy::Voters(_) => (KeyLimit::CALLS_PER_NODE, Refusal::Limit(KeyLimit::Node)),
            GrantedBy::Store(store) => (store.max_claims, Refusal::StoreLimit(store)),
        };
        Self {
            grace: settings.grace,
            is_client: settings.is_client,
            declared: settings.keys.clone(),
            key_limit,
            calls: BTreeMap::new(),
            keys: 0,
            watches: 0,
            campaigns: VecDeque::new(),
            recalled: BTreeSet::new(),
            drains: Vec::new(),
            is_drained: false,
            life: Life::Running,
        }
    }

    pub(crate) fn holds_any(&self) -> bool {
        self.calls.values().any(|(_, stage)| stage.is_granted())
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.is_drained
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.life == Life::Stopped
    }

    pub(crate) fn begin(&mut self, id: CallId, call: Call, out: &mut Outbox) {
        if let Some(refusal) = self.refusal(&call) {
            return tell(id, CallEvent::Refused(refusal), out);
        }
        let (kind, count) = match call {
            Call::Campaign => {
                self.calls.insert(id, (Kind::Campaign, Stage::Queued));
                return self.campaigns.push_back(id);
            }
            Call::Acquire { outlasts_drain, .. } => (Kind::Key { outlasts_drain }, &mut self.keys),
            Call::Watch { .. } => (Kind::Watch, &mut self.watches),
        };
        *count += 1;
        assert!(self.calls.insert(id, (kind, Stage::Waiting)).is_none(), "{id:?} is used twice");
        out.commands.push_back(Command::Begin(id, call));
    }

    fn refusal(&self, call: &Call) -> Option<Refusal> {
        Some(match call {
            _ if self.life != Life::Running => Refusal::Stopped,
            Call::Campaign if self.is_client => Refusal::Client,
            Call::Acquire { outlasts_drain: false, .. } if self.is_drained => Refusal::Drained,
            Call::Acquire { .. } if self.keys >= self.key_limit.0 => self.key_limit.1.clone(),
            Call::Acquire { key, .. } if !self.declared.allows(key) => {
                Refusal::Limit(KeyLimit::Undeclared)
            }
            Call::Watch { .. } if self.watches >= KeyLimit::WATCHES_PER_NODE => {
                Refusal::Limit(KeyLimit::Watches)
            }
            _ => return None,
        })
    }

    /// The user has no more use for the call. With `confirm` it is told once the grantor knows.
    pub(crate) fn end(&mut self, id: CallId, confirm: bool, out: &mut Outbox) {
        let stage = self.forget(id);
        if stage.is_some_and(|stage| stage != Stage::Queued) {
            out.commands.push_back(Command::End { call: id, confirm });
        } else if confirm {
            tell(id, CallEvent::Done, out);
        }
        self.campaigns.retain(|&campaign| campaign != id);
    }

    fn forget(&mut self, id: CallId) -> Option<Stage> {
        let (kind, stage) = self.calls.remove(&id)?;
        match kind {
            Kind::Campaign => {}
            Kind::Key { .. } => self.keys -= 1,
            Kind::Watch => self.watches -= 1,
        }
        if let Stage::Recalled(until) = stage {
            self.recalled.remove(&(until, id));
        }
        Some(stage)
    }

    /// Ends a call that the user has not, and says so first.
    fn abort(&mut self, id: CallId, event: CallEvent, out: &mut Outbox) {
        tell(id, event, out);
        if self.forget(id) != Some(Stage::Queued) {
            out.commands.push_back(Command::End { call: id, confirm: false });
        }
    }

    /// Tells the work under a grant to stop, if it has not been told.
    pub(crate) fn recall(&mut self, now: Time, id: CallId, why: Loss, out: &mut Outbox) {
        if let Some((_, stage @ Stage::Held)) = self.calls.get_mut(&id) {
            *stage = Stage::Recalled(now + self.grace);
            self.recalled.insert((now + self.grace, id));
            tell(id, CallEvent::Recalled(why, now + self.grace), out);
        }
    }

    /// Recalls every grant, and turns away the calls for keys. A campaign waits for the undrain.
    pub(crate) fn drain(&mut self, now: Time, drain: CallId, out: &mut Outbox) {
        self.is_drained = true;
        self.drains.push(drain);
        for (id, call) in self.calls.clone() {
            match call {
                (Kind::Watch | Kind::Key { outlasts_drain: true }, _) => {}
                (Kind::Campaign, Stage::Waiting) => {
                    self.calls.insert(id, (Kind::Campaign, Stage::Queued));
                    out.commands.push_back(Command::End { call: id, confirm: false });
                }
                (_, Stage::Waiting) => self.abort(id, CallEvent::Refused(Refusal::Drained), out),
                _ => self.recall(now, id, Loss::Drained, out),
            }
        }
        out.changed();
    }

    pub(crate) fn undrain(&mut self, id: CallId, out: &mut Outbox) {
        self.is_drained = false;
        out.changed();
        tell(id, CallEvent::Done, out);
    }

    /// Recalls every grant, and ends all other calls.
    pub(crate) fn shut_down(&mut self, now: Time, out: &mut Outbox) {
        self.life = Life::Stopping;
        for (id, (_, stage)) in self.calls.clone() {
            match stage.is_granted() {
                true => self.recall(now, id, Loss::Stopped, out),
                false => self.abort(id, CallEvent::Refused(Refusal::Stopped), out),
            }
        }
    }

    pub(crate) fn handle_report(&mut self, now: Time, report: Report, out: &mut Outbox) {
        match report {
            Report::Call(id, CallEvent::Done) => tell(id, CallEvent::Done, out),
            // The call has ended meanwhile, and the grantor is about to hear of that.
            Report::Call(id, _) if !self.calls.contains_key(&id) => {}
            Report::Recall(id, why) => self.recall(now, id, why, out),
            Report::Call(id, event) => {
                if let (CallEvent::Granted(_), Some((_, stage))) = (&event, self.calls.get_mut(&id))
                {
                    assert_eq!(*stage, Stage::Waiting, "{id:?} is granted unasked");
                    *stage = Stage::Held;
                } else if let CallEvent::Refused(_) = event {
                    self.forget(id);
                }
                tell(id, event, out);
            }
            Report::Extended(extension) => out.tell(Notice::Extended(extension)),
            Report::Lost(scope) => {
                let lost =
                    self.calls.iter().filter(|(_, it)| it.0.is_under(scope) && it.1.is_granted());
                for id in Vec::from_iter(lost.map(|(&id, _)| id)) {
                    self.abort(id, CallEvent::Ended(Loss::Expired), out);
                }
            }
            Report::Unanswered(_) | Report::Leader(_) => {}
        }
    }

    pub(crate) fn wake_at(&self) -> Time {
        self.recalled.first().map_or(Time::NEVER, |&(until, _)| until)
    }

    /// Ends the grants whose grace is over, and does what was waiting for some call to end.
    pub(crate) fn advance(&mut self, now: Time, out: &mut Outbox) {
        while let Some(&(_, id)) = self.recalled.first().filter(|(until, _)| now >= *until) {
            if self.campaigns.front() == Some(&id) {
                tracing::warn!("the leader's guard was not dropped in time; releasing the lease");
            }
            self.abort(id, CallEvent::Ended(Loss::Expired), out);
        }
        if let Some(&id) = self.campaigns.front().filter(|_| !self.is_drained)
            && let Some((_, stage @ Stage::Queued)) = self.calls.get_mut(&id)
        {
            *stage = Stage::Waiting;
            out.commands.push_back(Command::Begin(id, Call::Campaign));
        }
        if self.recalled.is_empty() {
            self.drains.drain(..).for_each(|drain| tell(drain, CallEvent::Done, out));
            if self.life == Life::Stopping {
                assert!(self.calls.is_empty(), "a call outlasts the shutdown");
                self.life = Life::Stopped;
                out.commands.push_back(Command::Close);
            }
        }
    }
}
