//! Items that arrive in order and once, over links that break.

use std::collections::VecDeque;

use super::io::{Item, LockEffect, LockMessage};
use crate::peer::LinkId;

/// The way to one sharer.
///
/// Its items belong to one run of each end. Another run of the sharer takes over only when it has
/// answered a `Open`: incarnations have no order, and the link of a run that has died may be
/// reported after that of its successor. An answer shows that the run was alive after the link
/// came up here, so every run met before is over.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Channel {
    link: Option<Link>,
    /// The incarnation with which items are exchanged.
    partner: Option<u64>,
    /// The items that the partner is not known to have.
    queue: VecDeque<Item>,
    /// How many items came before those.
    acknowledged: u32,
    received: u32,
    /// No sharer that follows the rules makes the queue this long.
    limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Link {
    id: LinkId,
    incarnation: u64,
    /// How much of the queue has been sent on this link; `None` until the `Open` is answered.
    sent: Option<usize>,
}

/// What a message has brought.
pub(super) enum Received {
    Nothing,
    /// A run of the sharer that was not met before. The items of any other are gone.
    NewRun,
    Item(Item),
    /// The message does not fit what was sent, as when two processes use one name.
    OutOfStep,
}

impl Channel {
    /// A channel for a link that has this number of bottles.
    pub(super) fn new(bottles: usize) -> Self {
        // A bottle or a token comes back only with the acknowledgement of its going, and likewise
        // the fork, the turn and the handful of other items.
        let limit = 2 * bottles + 16;
        Self {
            link: None,
            partner: None,
            queue: VecDeque::new(),
            acknowledged: 0,
            received: 0,
            limit,
        }
    }

    pub(super) fn link(&self) -> Option<LinkId> {
        self.link.map(|link| link.id)
    }

    #[cfg(test)]
    pub(super) fn partner(&self) -> Option<u64> {
        self.partner
    }

    /// Whether the link is known to lead to the partner.
    pub(super) fn is_open(&self) -> bool {
        self.link.is_some_and(|link| link.sent.is_some())
    }

    pub(super) fn connect(&mut self, id: LinkId, incarnation: u64, out: &mut Vec<LockEffect>) {
        self.link = Some(Link { id, incarnation, sent: None });
        out.push(LockEffect::Send(id, LockMessage::Open));
    }

    pub(super) fn disconnect(&mut self) {
        self.link = None;
    }

    pub(super) fn push(&mut self, item: Item) {
        self.queue.push_back(item);
    }

    /// Sends the items that have not yet gone out on the present link.
    pub(super) fn transmit(&mut self, out: &mut Vec<LockEffect>) {
        let Some(Link { id, sent: Some(sent), .. }) = &mut self.link else { return };
        for item in self.queue.range(*sent..).cloned() {
            out.push(LockEffect::Send(*id, LockMessage::Data { received: self.received, item }));
        }
        *sent = self.queue.len();
    }

    pub(super) fn receive(&mut self, message: LockMessage, out: &mut Vec<LockEffect>) -> Received {
        let Some(link) = self.link else { return Received::Nothing };
        let known = self.partner == Some(link.incarnation);
        match (message, link.sent) {
            (LockMessage::Open, None) => {
                let received = if known { self.received } else { 0 };
                out.push(LockEffect::Send(link.id, LockMessage::Resume { received }));
                Received::Nothing
            }
            (LockMessage::Resume { received }, None) if known => {
                if self.acknowledge(received, self.queue.len()).is_none() {
                    return Received::OutOfStep;
                }
                self.link = Some(Link { sent: Some(0), ..link });
                Received::Nothing
            }
            (LockMessage::Resume { received: 0 }, None) => {
                self.queue.clear();
                (self.partner, self.acknowledged, self.received) = (Some(link.incarnation), 0, 0);
                self.link = Some(Link { sent: Some(0), ..link });
                Received::NewRun
            }
            (LockMessage::Data { received, item }, Some(sent)) => {
                let Some(count) = self.acknowledge(received, sent) else {
                    return Received::OutOfStep;
                };
                if self.queue.len() >= self.limit {
                    return Received::OutOfStep;
                }
                self.link = Some(Link { sent: Some(sent - count), ..link });
                self.received = self.received.wrapping_add(1);
                Received::Item(item)
            }
            _ => Received::OutOfStep,
        }
    }

    /// Forgets the items that the partner has `received`, if they are no more than `most`, and
    /// says how many they were.
    fn acknowledge(&mut self, received: u32, most: usize) -> Option<usize> {
        let count = received.wrapping_sub(self.acknowledged) as usize;
        (count <= most).then(|| {
            self.queue.drain(..count);
            self.acknowledged = received;
            count
        })
    }
}
