//! The driver's side of the user's calls: mail becomes inputs, and notices become answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use hustings_proto::{CallId, Grantor, Input, KeyCall, Machine, Notice, Time};
use tokio::sync::oneshot;

use super::campaigns::Campaigns;
use super::drains::Drains;
use super::keys::Keys;
use super::locks::Locks;
use super::tree::Tree;
use crate::error::Error;
use crate::mailbox::{Answer, Call, Kind, Mail};
use crate::shared::Shared;

pub(super) struct Calls {
    shared: Arc<Shared>,
    campaigns: Campaigns,
    locks: Locks,
    pub(super) keys: Keys,
    pub(super) tree: Tree,
    drains: Drains,
    changes: BTreeMap<CallId, Answer<()>>,
    /// For the callers who wait until this turn has ended their calls.
    ended: Vec<oneshot::Sender<()>>,
    is_stopping: bool,
}

impl Calls {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        let name = shared.config.name();
        Self {
            campaigns: Campaigns::new(name),
            locks: Locks::new(name.clone()),
            keys: Keys::new(name),
            tree: Tree::default(),
            drains: Drains::default(),
            changes: BTreeMap::new(),
            ended: Vec::new(),
            is_stopping: false,
            shared,
        }
    }

    pub(super) fn handle_mail(&mut self, mail: Mail, inputs: &mut Vec<Input>) {
        match mail {
            // No other node is troubled for a caller that has gone already.
            Mail::Begin(_, call) if self.is_stopping || call.is_abandoned() => {}
            Mail::Begin(id, call) => self.begin(id, call, inputs),
            Mail::End(id, kind, ended) => {
                self.ended.extend(ended);
                match kind {
                    Kind::Campaign => self.campaigns.end(id, inputs),
                    Kind::Lock => self.locks.end(id, inputs),
                    Kind::Keys => self.keys.end(id, inputs),
                    Kind::Voters => drop(self.changes.remove(&id)),
                    Kind::Tree => self.tree.end(id),
                    Kind::Order => {}
                }
            }
            Mail::Reply(id, reply) => self.tree.reply(id, reply, inputs),
            Mail::Shutdown if self.is_stopping => {}
            Mail::Shutdown => {
                self.is_stopping = true;
                self.campaigns.shut_down();
                self.locks.shut_down();
                if self.shared.config.settings.grantor == Grantor::Store {
                    // The machine ends only those that it serves itself.
                    inputs.extend(self.keys.unserved().map(|id| Input::Keys(KeyCall::End(id))));
                }
                self.keys.shut_down();
                self.tree.shut_down();
                self.changes.clear();
                inputs.push(Input::Shutdown);
            }
        }
    }

    fn begin(&mut self, id: CallId, call: Call, inputs: &mut Vec<Input>) {
        match call {
            Call::Campaign(answer) => self.campaigns.begin(id, answer, inputs),
            Call::Lock(call) => self.locks.begin(id, call, inputs),
            Call::Acquire { key, value, wait, answer } => {
                self.keys.acquire(id, (key, value, wait), answer, inputs);
            }
            Call::Watch { prefix, answer } => self.keys.watch(id, prefix, answer, inputs),
            Call::ChangeVoters(change, answer) => {
                self.changes.insert(id, answer);
                inputs.push(Input::ChangeVoters(id, change));
            }
            Call::Drain(drain, answer) => self.drains.begin(drain, answer),
            Call::Release(leases, answer) => {
                inputs.push(Input::Release(leases));
                let _ = answer.send(Ok(()));
            }
            Call::Broadcast(payload, answer) => self.tree.broadcast(id, payload, answer),
            Call::Gather(call) => self.tree.gather(id, call),
        }
    }

    /// An answer may find its caller gone. The call's end is then in the mail.
    pub(super) fn handle_notice(&mut self, notice: Notice) {
        let subscribers = &self.shared.subscribers;
        match notice {
            Notice::Term(id, term) => self.campaigns.handle_term(id, term),
            Notice::Lock(id, verdict) => self.locks.handle_verdict(id, verdict),
            Notice::Keys(event) => self.keys.handle_event(event),
            Notice::VotersChanged(id, result) => {
                if let Some(answer) = self.changes.remove(&id) {
                    let _ = answer.send(result.map_err(Error::ChangeVoters));
                }
            }
            Notice::Broadcast { from, payload } => subscribers.deliver_broadcast(&from, &payload),
            Notice::Question(id, payload) => subscribers.deliver_question(id, payload),
            Notice::Gathered(id, replies) => self.tree.handle_gathered(id, replies),
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        self.keys.wake_at()
    }

    pub(super) fn handle_timeout(&mut self, now: Time, inputs: &mut Vec<Input>) {
        self.keys.handle_timeout(now, inputs);
    }

    pub(super) fn is_drained(&self) -> bool {
        self.drains.is_drained
    }

    pub(super) fn end_turn(&mut self, now: Time, machine: &Machine, inputs: &mut Vec<Input>) {
        let is_winding_down = self.campaigns.is_winding_down() || self.keys.is_winding_down();
        self.drains.end_turn(is_winding_down, machine, inputs);
        let grace_ends = now + self.shared.config.settings.grace;
        self.keys.set_drained(self.drains.is_drained, grace_ends, inputs);
        self.locks.report_blockers(machine);
        self.ended.clear();
    }
}

impl Drop for Calls {
    fn drop(&mut self) {
        self.shared.subscribers.close();
    }
}
