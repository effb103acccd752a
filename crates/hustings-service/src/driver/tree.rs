//! Payloads that wait for a spanning tree, and for room on its links. That wait is what slows a
//! sender down.

use std::collections::{BTreeMap, VecDeque};
use std::task::Context;

use bytes::Bytes;
use hustings_proto::{CallId, GatherId, Input, LinkId};
use tokio::sync::oneshot;

use super::links::Connections;
use crate::mailbox::{Answer, GatherCall, Replies};

/// A node has at most this many gathers of its own under way. Others wait for them.
const MAX_GATHERS: usize = 256;
/// At most this many replies wait for room. Any more go at once, and a full link drops them.
const MAX_REPLIES: usize = 256;

/// A broadcast or gather is here only while its caller waits for it, so it needs no bound.
#[derive(Default)]
pub(super) struct Tree {
    broadcasts: BTreeMap<CallId, (Bytes, Answer<()>)>,
    gathers: BTreeMap<CallId, GatherCall>,
    replies: VecDeque<Input>,
    under_way: BTreeMap<CallId, oneshot::Sender<Replies>>,
}

impl Tree {
    pub(super) fn broadcast(&mut self, id: CallId, payload: Bytes, answer: Answer<()>) {
        self.broadcasts.insert(id, (payload, answer));
    }

    pub(super) fn gather(&mut self, id: CallId, call: GatherCall) {
        self.gathers.insert(id, call);
    }

    pub(super) fn reply(&mut self, id: GatherId, reply: Option<Bytes>, inputs: &mut Vec<Input>) {
        if reply.is_some() && self.replies.len() < MAX_REPLIES {
            self.replies.push_back(Input::Reply(id, reply));
        } else {
            inputs.push(Input::Reply(id, reply));
        }
    }

    pub(super) fn end(&mut self, id: CallId) {
        self.broadcasts.remove(&id);
        self.gathers.remove(&id);
    }

    /// Fails the calls that are waiting.
    pub(super) fn shut_down(&mut self) {
        self.broadcasts.clear();
        self.gathers.clear();
    }

    /// The next payload, if there is room for one. A link can only tell of room for one at a time.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        tree: Option<&[LinkId]>,
        links: &mut Connections,
    ) -> Option<Input> {
        let is_idle =
            self.replies.is_empty() && self.broadcasts.is_empty() && self.gathers.is_empty();
        if is_idle || !links.have_room(cx, tree.unwrap_or_default()) {
            return None;
        }
        self.replies.pop_front().or_else(|| tree.and_then(|_| self.next_call()))
    }

    /// Takes the oldest call whose caller is still there.
    fn next_call(&mut self) -> Option<Input> {
        loop {
            let oldest = self.broadcasts.keys().next();
            let gather = self.gathers.first_entry().filter(|gather| {
                self.under_way.len() < MAX_GATHERS && oldest.is_none_or(|id| gather.key() < id)
            });
            if let Some(gather) = gather {
                let (call, GatherCall { payload, ends, answer }) = gather.remove_entry();
                let (replies, receiver) = oneshot::channel();
                if answer.send(Ok(receiver)).is_ok() {
                    self.under_way.insert(call, replies);
                    return Some(Input::Gather { call, payload, ends });
                }
            } else {
                let (_, (payload, answer)) = self.broadcasts.pop_first()?;
                if answer.send(Ok(())).is_ok() {
                    return Some(Input::Broadcast(payload));
                }
            }
        }
    }

    pub(super) fn handle_gathered(&mut self, id: CallId, replies: Replies) {
        if let Some(caller) = self.under_way.remove(&id) {
            let _ = caller.send(replies);
        }
    }
}
