//! Flow control for one link, so that votes and pings never wait behind payloads.
//!
//! Sending urgent messages first is not enough: whatever has been handed to a socket stays ahead of
//! them, and the kernel buffers megabytes. So *bulk* (keys, and payloads along the tree) is handed
//! over only while less than a small window of it is unacknowledged.
//!
//! ```text
//! urgent  probes, elections, leases, locks ───────────────┐
//! keys    ──┬─ while less than WINDOW is in flight ───────┴─► link ─► the other node
//! tree    ──┘  (keys first)     ▲              Mark(n) ─────►
//!                               └───────────── Ack(n) ◄─────
//! ```
//!
//! The sender counts its own bytes and puts that count into the stream as a [`Frame::Mark`], which
//! the receiver hands back. So the two need not agree on the size of a message, nor on which are
//! bulk, and a message that the receiver skips as unknown is acknowledged like any other.
//!
//! Each of the three queues keeps its order. Bulk is dropped once its queue is full. As long as the
//! node's own user waits for [`Flow::has_room`], that happens only to messages that the node
//! relays. Nothing urgent is dropped.

use std::collections::VecDeque;

use crate::locks::{Item, LockMessage};
use crate::message::{Body, KeyMessage, LinkMessage, Message, Purpose, Wave, Weight};

/// An urgent message waits behind at most this many bytes of bulk, and one message more: 17 ms at
/// 60 Mbit/s. It is also the most bulk that a link carries in one round trip.
pub const WINDOW: usize = 128 * 1024;
/// Marks are this far apart, so that acknowledgements come back before the window is used up.
const MARK_EVERY: u64 = WINDOW as u64 / 4;
/// The node's own user waits while this many bytes of payloads are queued.
const ROOM: usize = 1024 * 1024;
/// The most bytes in each of the two queues of bulk.
const MAX_BULK: usize = 8 * 1024 * 1024;
/// The most bytes of urgent messages. It holds a lock on every resource of the largest table.
const MAX_URGENT: usize = 32 * 1024 * 1024;

/// What a link carries. It must lose, repeat and reorder none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    /// For the machine at the other end.
    Message(Message),
    /// Asks for an `Ack` with this number, once all that came before has been taken.
    Mark(u64),
    /// The answer to a `Mark`.
    Ack(u64),
}

/// The other end has taken nothing for so long that the link must be closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("more than {MAX_URGENT} bytes wait to be sent")]
pub struct Overflow;

/// One end of a link: what waits to be sent on it.
///
/// After each [`push`](Self::push) and [`handle_frame`](Self::handle_frame), the driver sends what
/// [`poll_transmit`](Self::poll_transmit) gives, as fast as the link takes it.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    urgent: Queue,
    keys: Queue,
    tree: Queue,
    /// Bytes of bulk since the link opened: all that were sent, up to the last mark, and up to the
    /// last mark that came back.
    sent: u64,
    marked: u64,
    acknowledged: u64,
    /// The other end's latest mark, until it is answered.
    ack_due: Option<u64>,
    is_closing: bool,
}

impl Flow {
    /// Queues `message`, or drops it if it is bulk and its queue is full.
    ///
    /// # Errors
    /// If it is urgent and its queue is full. The link must then be closed.
    pub fn push(&mut self, message: Message) -> Result<(), Overflow> {
        let queue = match message.purpose() {
            Purpose::Keys => &mut self.keys,
            Purpose::Tree => &mut self.tree,
            _ if self.urgent.bytes >= MAX_URGENT => return Err(Overflow),
            _ => {
                self.urgent.push(message);
                return Ok(());
            }
        };
        if queue.bytes < MAX_BULK {
            queue.push(message);
        }
        Ok(())
    }

    /// Takes a frame from the other end, and returns the message in it.
    ///
    /// Call this where the machine takes the message, with no queue in between. The window then
    /// also bounds the bulk that has arrived and waits for a busy node.
    #[must_use]
    pub fn handle_frame(&mut self, frame: Frame) -> Option<Message> {
        match frame {
            Frame::Message(message) => return Some(message),
            Frame::Mark(count) => self.ack_due = Some(count),
            Frame::Ack(count) => self.acknowledged = count.clamp(self.acknowledged, self.marked),
        }
        None
    }

    /// The next frame to send.
    #[must_use]
    pub fn poll_transmit(&mut self) -> Option<Frame> {
        if let Some(count) = self.ack_due.take() {
            return Some(Frame::Ack(count));
        }
        if let Some((message, _)) = self.urgent.pop() {
            return Some(Frame::Message(message));
        }
        if self.sent - self.marked >= MARK_EVERY {
            self.marked = self.sent;
            return Some(Frame::Mark(self.sent));
        }
        if self.sent - self.acknowledged >= WINDOW as u64 && !self.is_closing {
            return None;
        }
        let (message, size) = self.keys.pop().or_else(|| self.tree.pop())?;
        self.sent += size as u64;
        Some(Frame::Message(message))
    }

    /// Whether the node's own user may send another payload.
    pub fn has_room(&self) -> bool {
        self.tree.bytes < ROOM
    }

    /// Lifts the window, since nothing urgent will follow. All that is queued can then be sent
    /// without hearing from the other end.
    pub fn close(&mut self) {
        self.is_closing = true;
    }
}

#[derive(Clone, Debug, Default)]
struct Queue {
    messages: VecDeque<(Message, usize)>,
    bytes: usize,
}

impl Queue {
    fn push(&mut self, message: Message) {
        let size = size(&message);
        self.bytes += size;
        self.messages.push_back((message, size));
    }

    fn pop(&mut self) -> Option<(Message, usize)> {
        self.messages.pop_front().inspect(|(_, size)| self.bytes -= size)
    }
}

/// What a message takes besides its payloads, and what each element of a list in it does.
const FIXED: usize = 128;
const ELEMENT: usize = 48;

/// Roughly how many bytes `message` takes, in memory or on the wire.
fn size(message: &Message) -> usize {
    let varying = match &message.0 {
        LinkMessage::Broadcast { from, payload, .. } => from.len() + payload.len(),
        LinkMessage::Question { id, payload, .. } => id.asker.name.len() + payload.len(),
        LinkMessage::Replies { replies, .. } => {
            replies.iter().map(|(name, payload)| ELEMENT + name.len() + payload.len()).sum()
        }
        LinkMessage::Election { wave: Wave::Echo { subtree }, .. } => ELEMENT * subtree.len(),
        LinkMessage::Election { wave: Wave::Announce { members }, .. } => ELEMENT * members.len(),
        LinkMessage::Lock(LockMessage::Data { item: Item::Hello { bottles, .. }, .. }) => {
            size_of_val(bottles.as_slice())
        }
        LinkMessage::Routed(envelope) => FIXED + body_size(&envelope.body),
        _ => 0,
    };
    FIXED + varying
}

fn body_size(body: &Body) -> usize {
    match body {
        Body::Request(_, value) | Body::Leading { value, .. } => value.len(),
        Body::Keys(KeyMessage::Sessions { slots, .. }) => ELEMENT * slots.len(),
        Body::Keys(KeyMessage::ToArbiter { segment, .. }) => {
            segment.items.iter().map(Weight::weight).sum()
        }
        Body::Keys(KeyMessage::ToSession { segment, .. }) => {
            segment.items.iter().map(Weight::weight).sum()
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use std::iter::from_fn;

    use super::*;
    use crate::message::{Delivery, Envelope};
    use crate::peer::Peer;

    const PAYLOAD: usize = 10_000;

    fn broadcast(epoch: u64) -> Message {
        Message(LinkMessage::Broadcast {
            epoch,
            from: "a".into(),
            payload: vec![0; PAYLOAD].into(),
        })
    }

    fn keys(term: u64) -> Message {
        let (from, body) =
            (Peer::new("a", 1), Body::Keys(KeyMessage::Attach { term, knows_limits: true }));
        let envelope = Envelope { from, number: term, delivery: Delivery::Tree, body };
        Message(LinkMessage::Routed(Box::new(envelope)))
    }

    fn lock(received: u32) -> Message {
        Message(LinkMessage::Lock(LockMessage::Resume { received }))
    }

    fn filled(messages: impl IntoIterator<Item = Message>) -> Flow {
        let mut flow = Flow::default();
        messages.into_iter().for_each(|message| flow.push(message).unwrap());
        flow
    }

    /// All that arrives at an end that keeps up.
    fn drain(flow: &mut Flow) -> Vec<Message> {
        let (mut other, mut arrived) = (Flow::default(), Vec::new());
        loop {
            arrived.extend(from_fn(|| flow.poll_transmit()).filter_map(|f| other.handle_frame(f)));
            let Some(ack) = other.poll_transmit() else { return arrived };
            assert_eq!(flow.handle_frame(ack), None);
        }
    }

    #[test]
    fn a_ping_waits_behind_one_window_at_most() {
        let mut flow = filled((0..500).map(broadcast));
        let sent = from_fn(|| flow.poll_transmit()).filter(|f| matches!(f, Frame::Message(_)));
        assert!((WINDOW / 2..WINDOW + PAYLOAD).contains(&(sent.count() * PAYLOAD)));
        flow.push(Message(LinkMessage::Ping)).unwrap();
        assert_eq!(flow.poll_transmit(), Some(Frame::Message(Message(LinkMessage::Ping))));
        assert_eq!(flow.poll_transmit(), None);
    }

    #[test]
    fn each_kind_keeps_its_order_with_locks_first_and_then_keys() {
        let mut flow = filled((0..500).flat_map(|n| [broadcast(n), keys(n), lock(n as u32)]));
        let expected = (0..500).map(lock).chain((0..500).map(keys)).chain((0..500).map(broadcast));
        assert!(drain(&mut flow).into_iter().eq(expected));
    }

    #[test]
    fn a_sender_that_waits_for_room_loses_nothing_and_a_relay_sheds() {
        let (mut flow, mut count) = (Flow::default(), 0);
        while flow.has_room() {
            flow.push(broadcast(count)).unwrap();
            count += 1;
        }
        assert!(drain(&mut flow).into_iter().eq((0..count).map(broadcast)));
        assert!(flow.has_room());

        let kept = drain(&mut filled((0..2000).map(broadcast))).len() * PAYLOAD;
        assert!((MAX_BULK / 2..=MAX_BULK).contains(&kept));
    }

    #[test]
    fn urgent_messages_end_the_link_rather_than_be_dropped() {
        let mut flow = Flow::default();
        let count = (0..).take_while(|&n| flow.push(lock(n)).is_ok()).count();
        assert!(drain(&mut flow).into_iter().eq((0..count as u32).map(lock)));
    }

    #[test]
    fn an_acknowledgement_of_what_was_never_sent_opens_one_window_only() {
        let mut flow = filled((0..500).map(broadcast));
        assert_eq!(flow.handle_frame(Frame::Ack(u64::MAX)), None);
        assert!(from_fn(|| flow.poll_transmit()).count() < 2 * WINDOW / PAYLOAD);
    }

    #[test]
    fn a_closing_link_sends_all_that_it_has() {
        let mut flow = filled((0..500).map(broadcast));
        flow.close();
        let sent = from_fn(|| flow.poll_transmit()).filter(|f| matches!(f, Frame::Message(_)));
        assert_eq!(sent.count(), 500);
    }
}
