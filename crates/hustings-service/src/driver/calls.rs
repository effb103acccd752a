//! The driver's side of the user's calls: mail becomes inputs, and notices become answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use hustings_proto::{CallId, Input, Machine, Notice};

use super::grants::Grants;
use super::locks::Locks;
use super::tree::Tree;
use crate::error::Error;
use crate::mailbox::{Answer, Call, Drain, Kind, Mail};
use crate::shared::Shared;

pub(super) struct Calls {
    shared: Arc<Shared>,
    grants: Grants,
    locks: Locks,
    pub(super) tree: Tree,
    changes: BTreeMap<CallId, Answer<()>>,
    /// For the callers who wait until this turn has freed their locks.
    unlocked: Vec<Answer<()>>,
    is_stopping: bool,
}

impl Calls {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        let name = shared.config.name();
        Self {
            grants: Grants::new(name),
            locks: Locks::new(name.clone()),
            tree: Tree::default(),
            changes: BTreeMap::new(),
            unlocked: Vec::new(),
            is_stopping: false,
            shared,
        }
    }

    pub(super) fn handle_mail(&mut self, mail: Mail, inputs: &mut Vec<Input>) {
        match mail {
            // No other node is troubled for a caller that has gone already.
            Mail::Begin(_, call) if self.is_stopping || call.is_abandoned() => {}
            Mail::Begin(id, call) => self.begin(id, call, inputs),
            Mail::Recall(id) => inputs.push(Input::Recall(id)),
            Mail::End(id, Kind::Grant, confirmation) => {
                inputs.push(self.grants.end(id, confirmation));
            }
            Mail::End(id, Kind::Lock, confirmation) => {
                self.locks.end(id, inputs);
                self.unlocked.extend(confirmation);
            }
            Mail::End(id, Kind::Voters, _) => drop(self.changes.remove(&id)),
            Mail::End(id, Kind::Tree, _) => self.tree.end(id),
            Mail::Reply(id, reply) => self.tree.reply(id, reply, inputs),
            Mail::Shutdown if self.is_stopping => {}
            Mail::Shutdown => {
                self.is_stopping = true;
                self.locks.shut_down();
                self.tree.shut_down();
                self.changes.clear();
                inputs.push(Input::Shutdown);
            }
        }
    }

    fn begin(&mut self, id: CallId, call: Call, inputs: &mut Vec<Input>) {
        match call {
            Call::Acquire(call, answer) => inputs.push(self.grants.acquire(id, call, answer)),
            Call::Watch(prefix, answer) => inputs.push(self.grants.watch(id, prefix, answer)),
            Call::Lock(call) => self.locks.begin(id, call, inputs),
            Call::ChangeVoters(change, answer) => {
                self.changes.insert(id, answer);
                inputs.push(Input::ChangeVoters(id, change));
            }
            Call::Drain(drain, answer) => {
                self.grants.await_done(id, answer);
                inputs.push(match drain {
                    Drain::Begin(successor) => Input::Drain(id, successor),
                    Drain::Undo => Input::Undrain(id),
                });
            }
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
            Notice::Call(id, event) => self.grants.handle_event(id, event),
            Notice::Extended(extension) => self.grants.handle_extension(extension),
            Notice::Lock(id, verdict) => self.locks.handle_verdict(id, verdict),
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

    pub(super) fn end_turn(&mut self, machine: &Machine) {
        self.grants.end_turn();
        self.locks.report_blockers(machine);
        self.unlocked.clear();
    }
}

impl Drop for Calls {
    fn drop(&mut self) {
        self.shared.subscribers.close();
    }
}
