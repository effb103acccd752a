//! A reliable stream: items arrive in order and exactly once, though the envelopes that carry them
//! may be lost, repeated or reordered.

use std::collections::VecDeque;
use std::time::Duration;

use crate::message::{Segment, Weight};
use crate::time::Time;

/// A segment is closed once it weighs this much, and at most a window is unacknowledged.
const SEGMENT: usize = 16 * 1024;
const WINDOW: usize = 128 * 1024;
/// An acknowledgement waits this long for items that could carry it.
const ACK_DELAY: Duration = Duration::from_millis(10);

/// One end of a stream, which sends `T`s. After a loss it sends all again from the first item that
/// was not acknowledged.
#[derive(Debug)]
pub(super) struct Stream<T> {
    /// The items that the other end is not known to have, and how many came before those.
    queue: VecDeque<T>,
    acknowledged: u64,
    /// How many of them have been sent, and their weight.
    sent: usize,
    in_flight: usize,
    /// The weight of all of them.
    backlog: usize,
    received: u64,
    /// The weight that has arrived since this end last acknowledged any.
    owed: usize,
    ack_at: Time,
    resend_at: Time,
    resend_after: Duration,
    is_stalled: bool,
    /// Whether somebody waits for the other end to acknowledge what has been pushed.
    pub(super) is_urgent: bool,
}

/// How long to wait for an answer before asking again, at a node with this lease.
pub(super) fn resend_after(lease: Duration) -> Duration {
    (lease / 4).clamp(4 * ACK_DELAY, Duration::from_secs(1))
}

impl<T: Clone + Weight> Stream<T> {
    pub(super) fn new(lease: Duration) -> Self {
        Self {
            queue: VecDeque::new(),
            acknowledged: 0,
            sent: 0,
            in_flight: 0,
            backlog: 0,
            received: 0,
            owed: 0,
            ack_at: Time::NEVER,
            resend_at: Time::NEVER,
            resend_after: resend_after(lease),
            is_stalled: false,
            is_urgent: false,
        }
    }

    pub(super) fn push(&mut self, item: T) {
        self.backlog += item.weight();
        self.queue.push_back(item);
    }

    /// How many items there have been.
    pub(super) fn pushed(&self) -> u64 {
        self.acknowledged + self.queue.len() as u64
    }

    /// Whether another item would be sent without delay.
    pub(super) fn has_room(&self) -> bool {
        self.backlog < WINDOW
    }

    /// Whether items have had to be sent again, and none has been acknowledged since.
    pub(super) fn is_stalled(&self) -> bool {
        self.is_stalled
    }

    /// Returns the items that are next in order.
    pub(super) fn receive<U: Weight>(&mut self, now: Time, segment: Segment<U>) -> Vec<U> {
        let Segment { first, received, is_urgent, mut items } = segment;
        let count =
            received.saturating_sub(self.acknowledged).min(self.queue.len() as u64) as usize;
        if count > 0 {
            let weight: usize = self.queue.drain(..count).map(|item| item.weight()).sum();
            self.acknowledged += count as u64;
            self.sent = self.sent.saturating_sub(count);
            self.in_flight = self.in_flight.saturating_sub(weight);
            self.backlog -= weight;
            self.is_stalled = false;
            self.resend_at = if self.sent > 0 { now + self.resend_after } else { Time::NEVER };
            if self.queue.is_empty() {
                self.queue.shrink_to(64);
            }
        }
        if !items.is_empty() {
            self.owed += items.iter().map(Weight::weight).sum::<usize>();
            self.ack_at = self.ack_at.min(if is_urgent || self.owed >= WINDOW / 4 {
                now
            } else {
                now + ACK_DELAY
            });
        }
        let known = self.received.checked_sub(first).unwrap_or(u64::MAX).min(items.len() as u64);
        items.drain(..known as usize);
        self.received += items.len() as u64;
        items
    }

    /// The next segment to send.
    pub(super) fn poll(&mut self, now: Time) -> Option<Segment<T>> {
        if now >= self.resend_at {
            (self.sent, self.in_flight, self.is_stalled, self.resend_at) =
                (0, 0, true, Time::NEVER);
        }
        // What is sent again floods, so it is one item until that has been acknowledged.
        let (window, segment) = if self.is_stalled { (1, 1) } else { (WINDOW, SEGMENT) };
        let (first, mut items, mut weight) = (self.acknowledged + self.sent as u64, Vec::new(), 0);
        if self.in_flight < window {
            for item in self.queue.range(self.sent..) {
                items.push(item.clone());
                weight += item.weight();
                if weight >= segment {
                    break;
                }
            }
        }
        if items.is_empty() && now < self.ack_at {
            return None;
        } else if !items.is_empty() {
            self.resend_at = self.resend_at.min(now + self.resend_after);
        }
        (self.sent, self.in_flight) = (self.sent + items.len(), self.in_flight + weight);
        (self.owed, self.ack_at) = (0, Time::NEVER);
        let is_urgent = self.is_urgent;
        self.is_urgent &= self.sent < self.queue.len();
        Some(Segment { first, received: self.received, is_urgent, items })
    }

    pub(super) fn wake_at(&self) -> Time {
        self.ack_at.min(self.resend_at)
    }
}
