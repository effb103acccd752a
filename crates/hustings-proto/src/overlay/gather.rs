//! Collecting answers along the spanning tree.
//!
//! A node passes up its branch's answers in one message once it has them all. If half the time is
//! gone before that, it passes on what it has and then each answer as it comes, so that a silent
//! node costs only the answers from behind it.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;

use crate::io::Notice;
use crate::message::{GatherId, LinkMessage};
use crate::outbox::Outbox;
use crate::peer::{CallId, LinkId, Name};
use crate::time::Time;

/// A node takes part in at most this many gathers at once, and stays out of any more.
const MAX_OPEN: usize = 4096;
/// Answers that add up to this much are passed on at once, which bounds a message's size.
const REPLIES_BYTES: usize = 64 * 1024;

#[derive(Debug)]
struct Gathering {
    /// `None` at the asker.
    parent: Option<LinkId>,
    /// Who has yet to answer: links, and `None` for this node's user.
    awaited: Vec<Option<LinkId>>,
    replies: Vec<(Name, Bytes)>,
    bytes: usize,
    /// When to stop holding answers back; `None` once that has passed.
    hurry: Option<Time>,
    ends: Time,
}

#[derive(Debug, Default)]
pub(super) struct Gathers(BTreeMap<GatherId, Gathering>);

/// A question, and the part of the tree that lies beyond this node.
#[derive(Debug)]
pub(super) struct Branch {
    pub(super) id: GatherId,
    pub(super) parent: Option<LinkId>,
    pub(super) children: Vec<LinkId>,
    pub(super) timeout: Duration,
}

impl Gathers {
    /// Asks this node's user and the children, over the tree of `epoch`.
    pub(super) fn open(
        &mut self,
        now: Time,
        epoch: u64,
        branch: Branch,
        payload: Bytes,
        out: &mut Outbox,
    ) {
        let Branch { id, parent, children, timeout } = branch;
        let (hurry, ends) = (parent.map(|_| now + timeout / 2), now + timeout);
        let awaited = children.iter().copied().map(Some).chain([None]).collect();
        let mut gathering = Gathering { parent, awaited, replies: vec![], bytes: 0, hurry, ends };
        if self.0.len() >= MAX_OPEN {
            return gathering.pass_on(&id, true, out);
        }
        for child in children {
            let (id, payload) = (id.clone(), payload.clone());
            out.send(child, LinkMessage::Question { epoch, id, payload, timeout });
        }
        out.tell(Notice::Question(id.clone(), payload));
        self.0.insert(id, gathering);
    }

    /// Takes `replies` from a link, or from this node's user.
    pub(super) fn handle_replies(
        &mut self,
        id: &GatherId,
        from: Option<LinkId>,
        replies: Vec<(Name, Bytes)>,
        last: bool,
        out: &mut Outbox,
    ) {
        let Some(gathering) = self.0.get_mut(id) else { return };
        let Some(at) = gathering.awaited.iter().position(|&awaited| awaited == from) else {
            return;
        };
        if last {
            gathering.awaited.swap_remove(at);
        }
        for (name, payload) in replies {
            if gathering.parent.is_some() && gathering.bytes >= REPLIES_BYTES {
                gathering.pass_on(id, false, out);
            }
            gathering.bytes += name.len() + payload.len();
            gathering.replies.push((name, payload));
        }
        if gathering.awaited.is_empty() {
            gathering.pass_on(id, true, out);
            self.0.remove(id);
        } else if gathering.parent.is_some() && gathering.hurry.is_none() {
            gathering.pass_on(id, false, out);
        }
    }

    pub(super) fn handle_link_down(&mut self, link: LinkId, out: &mut Outbox) {
        for id in self.0.keys().cloned().collect::<Vec<_>>() {
            self.handle_replies(&id, Some(link), Vec::new(), true, out);
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        let due = self.0.values().map(|gathering| gathering.hurry.unwrap_or(gathering.ends));
        due.min().unwrap_or(Time::NEVER)
    }

    pub(super) fn handle_timeout(&mut self, now: Time, out: &mut Outbox) {
        self.0.retain(|id, gathering| {
            let over = now >= gathering.ends;
            if over || gathering.hurry.take_if(|hurry| now >= *hurry).is_some() {
                gathering.pass_on(id, over, out);
            }
            !over
        });
    }
}

impl Gathering {
    fn pass_on(&mut self, id: &GatherId, last: bool, out: &mut Outbox) {
        let replies = std::mem::take(&mut self.replies);
        self.bytes = 0;
        match self.parent {
            Some(_) if replies.is_empty() && !last => {}
            Some(link) => out.send(link, LinkMessage::Replies { id: id.clone(), replies, last }),
            None => out.tell(Notice::Gathered(CallId(id.number), replies)),
        }
    }
}
