//! Waking the waiters and watches of one connection, on a notification or a poll.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use tokio::sync::{Notify, broadcast, oneshot};

use crate::sync::lock;

/// A watch that is further behind than this looks at the tables.
const BACKLOG: usize = 1024;
/// How many turns are kept that nobody waited for. One that is lost comes again with the next poll.
const EARLY_TURNS: usize = 64;

pub(super) struct Hints {
    /// The first byte of a key whose queue has changed, or 0 for any key.
    pub(super) changes: broadcast::Sender<u8>,
    /// The next poll for turns should not wait.
    pub(super) poll_now: Notify,
    turns: Mutex<Turns>,
}

#[derive(Default)]
struct Turns {
    /// By their places.
    waiters: HashMap<i64, oneshot::Sender<()>>,
    /// A turn can come between a claim and its wait.
    early: VecDeque<i64>,
}

/// Takes a waiter off the list when it is dropped.
struct Waiting<'a>(&'a Hints, i64);

impl Hints {
    pub(super) fn new() -> Self {
        let (poll_now, turns) = Default::default();
        Self { changes: broadcast::Sender::new(BACKLOG), poll_now, turns }
    }

    pub(super) fn has_waiters(&self) -> bool {
        !lock(&self.turns).waiters.is_empty()
    }

    /// Waits until the claim at `place` may be due its key.
    pub(super) async fn turn(&self, place: i64) {
        let (wake, woken) = oneshot::channel();
        {
            let mut turns = lock(&self.turns);
            if let Some(index) = turns.early.iter().position(|&early| early == place) {
                turns.early.remove(index);
                return;
            }
            turns.waiters.insert(place, wake);
        }
        let _waiting = Waiting(self, place);
        let _ = woken.await;
    }

    pub(super) fn handle_turn(&self, place: i64) {
        let mut turns = lock(&self.turns);
        if turns.waiters.remove(&place).is_none() {
            turns.early.truncate(EARLY_TURNS - 1);
            turns.early.push_front(place);
        }
    }

    /// `PLACE FIRST-BYTE CLUSTER`, with 0 for no place and for any key.
    pub(super) fn handle_payload(&self, payload: &str, cluster: &str) -> Option<()> {
        let mut parts = payload.splitn(3, ' ');
        let (place, first_byte) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        parts.next().filter(|&of| of == cluster)?;
        match (place, first_byte) {
            (_, 0) => self.poll_now.notify_one(),
            (0, _) => {}
            _ => self.handle_turn(place),
        }
        self.changes.send(first_byte).ok().map(drop)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        lock(&self.0.turns).waiters.remove(&self.1);
    }
}
