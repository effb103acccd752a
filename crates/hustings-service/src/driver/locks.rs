//! Calls of `lock`. The machine has one at a time, so the others queue here.

use std::collections::BTreeMap;

use hustings_proto::{CallId, Input, Machine, Name};
use tokio::sync::watch;

use crate::error::Error;
use crate::mailbox::{Answer, LockCall};

pub(super) struct Locks {
    me: Name,
    /// The call that the machine has, until its caller ends it.
    current: Option<CallId>,
    /// Until that call is granted or refused.
    answer: Option<Answer<()>>,
    blockers: Option<watch::Sender<Vec<Name>>>,
    queue: BTreeMap<CallId, LockCall>,
}

impl Locks {
    pub(super) fn new(me: Name) -> Self {
        Self { me, current: None, answer: None, blockers: None, queue: BTreeMap::new() }
    }

    pub(super) fn begin(&mut self, id: CallId, call: LockCall, inputs: &mut Vec<Input>) {
        if self.current.is_none() {
            let LockCall { resources, wait, answer, blockers } = call;
            (self.current, self.answer, self.blockers) = (Some(id), Some(answer), blockers);
            inputs.push(Input::Lock { call: id, resources, wait });
        } else if call.wait {
            self.queue.insert(id, call);
        } else {
            let _ = call.answer.send(Err(Error::Busy { by: self.me.to_string() }));
        }
    }

    pub(super) fn end(&mut self, id: CallId, inputs: &mut Vec<Input>) {
        if self.current != Some(id) {
            self.queue.remove(&id);
            return;
        }
        (self.current, self.answer, self.blockers) = (None, None, None);
        inputs.push(Input::Unlock);
        if let Some((id, call)) = self.queue.pop_first() {
            self.begin(id, call, inputs);
        }
    }

    /// Fails the calls that are waiting.
    pub(super) fn shut_down(&mut self) {
        self.queue.clear();
        self.answer = None;
    }

    pub(super) fn handle_verdict(&mut self, id: CallId, verdict: Result<(), Name>) {
        if let Some(answer) = self.answer.take_if(|_| self.current == Some(id)) {
            self.blockers = None;
            let _ = answer.send(verdict.map_err(|by| Error::Busy { by: by.to_string() }));
        }
    }

    pub(super) fn report_blockers(&self, machine: &Machine) {
        if let Some(blockers) = &self.blockers {
            blockers.send_replace(machine.lock_blockers().collect());
        }
    }
}
