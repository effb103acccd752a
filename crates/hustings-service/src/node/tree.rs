//! Telling and asking every node, along the spanning tree of the latest election.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::sync::oneshot;

use super::{Feed, Node};
use crate::driver::Errand;
use crate::peer::Name;
use crate::{Error, MAX_PAYLOAD_BYTES};

/// So many broadcasts or questions wait for each reader.
const BACKLOG: usize = 1024;
const GATHER_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_GATHER_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

impl Node {
    /// Sends `payload` to every reachable node, this one too, at one message for each other node.
    ///
    /// It waits for any election to end, and returns when the payload is on its way. Each node gets
    /// it at most once: it is lost beyond a link that fails or is overloaded. Cancelling this sends
    /// it either to nobody or as usual.
    ///
    /// # Errors
    /// [`Error::PayloadTooLong`], or [`Error::Stopped`].
    pub async fn broadcast(&self, payload: impl Into<Bytes>) -> Result<(), Error> {
        let payload = checked(payload.into())?;
        self.errand(|sent| Errand::Broadcast(payload, sent)).await
    }

    /// The broadcasts that reach this node from now on. Every feed gets each of them, unless it is
    /// 1,024 behind: see [`Broadcast::missed`].
    pub fn broadcasts(&self) -> Feed<Broadcast> {
        self.feed(|seats, sender| {
            seats.listeners.retain(|(listener, _)| !listener.is_closed());
            seats.listeners.push((sender, 0));
        })
    }

    /// Puts a question to every reachable node, this one too, and collects the replies for up to
    /// five seconds. See [`gather_timeout`](Self::gather_timeout).
    ///
    /// # Errors
    /// As for that method.
    pub async fn gather(&self, request: impl Into<Bytes>) -> Result<Gathered, Error> {
        self.gather_timeout(request, GATHER_TIMEOUT).await
    }

    /// Puts a question to every reachable node, this one too, at two messages for each other node.
    /// It returns when all have replied or declined, or after `timeout`, which is at most a day.
    ///
    /// Nodes reply through [`questions`](Self::questions). Cancelling this discards the replies.
    ///
    /// # Errors
    /// [`Error::PayloadTooLong`], [`Error::Stopped`], or [`Error::Unsettled`] if elections took up
    /// all the time.
    pub async fn gather_timeout(
        &self,
        request: impl Into<Bytes>,
        timeout: Duration,
    ) -> Result<Gathered, Error> {
        let (request, timeout) = (checked(request.into())?, timeout.min(MAX_GATHER_TIMEOUT));
        let ends = self.shared.clock.now() + timeout;
        let begun = self.errand(|begun| Errand::Gather(request, ends, begun));
        let replies = tokio::time::timeout(timeout, begun).await;
        let replies = replies.map_err(|_| Error::Unsettled { timeout })??;
        let asked = self.shared.snapshots.borrow().0.members.clone();
        let replies = BTreeMap::from_iter(replies.await.map_err(|_| Error::Stopped)?);
        let expected = asked.iter().chain(&*self.shared.config.roster);
        let missing = expected.filter(|name| !replies.contains_key(*name)).cloned().collect();
        Ok(Gathered { replies, missing })
    }

    /// The questions that reach this node from now on. A node gives one reply, so this ends any
    /// feed that an earlier call returned. With no feed, or one that is 1,024 behind, it declines.
    pub fn questions(&self) -> Feed<Question> {
        self.feed(|seats, sender| seats.respondent = Some(sender))
    }

    /// Waits until the driver takes the errand, and returns its receipt.
    async fn errand<T>(&self, make: impl FnOnce(oneshot::Sender<T>) -> Errand) -> Result<T, Error> {
        let (sender, receipt) = oneshot::channel();
        if !self.shared.is_running() || self.shared.errands.send(make(sender)).await.is_err() {
            return Err(Error::Stopped);
        }
        receipt.await.map_err(|_| Error::Stopped)
    }

    /// A feed of what is sent to the seat that `take` takes. It ends when the node stops.
    fn feed<T: Send + 'static>(&self, take: impl FnOnce(&mut Seats, mpsc::Sender<T>)) -> Feed<T> {
        let (sender, mut receiver) = mpsc::channel(BACKLOG);
        let mut seats = self.shared.audience.seats();
        if self.shared.is_running() {
            take(&mut seats, sender);
        }
        Feed::new(futures::stream::poll_fn(move |cx| receiver.poll_recv(cx)))
    }
}

fn checked(payload: Bytes) -> Result<Bytes, Error> {
    match payload.len() {
        ..=MAX_PAYLOAD_BYTES => Ok(payload),
        bytes => Err(Error::PayloadTooLong { bytes }),
    }
}

/// What some node [broadcast](Node::broadcast).
#[derive(Clone, Debug)]
pub struct Broadcast {
    from: Name,
    payload: Bytes,
    missed: u64,
}

impl Broadcast {
    /// The node that sent it.
    pub fn sender(&self) -> &str {
        &self.from
    }

    /// What it sent.
    pub fn payload(&self) -> &Bytes {
        &self.payload
    }

    /// How many broadcasts just before this one were dropped because the feed was full.
    pub fn missed(&self) -> u64 {
        self.missed
    }
}

/// What some node wants to [gather](Node::gather). Dropping it declines to reply.
#[derive(Debug)]
pub struct Question {
    from: Name,
    payload: Bytes,
    reply: oneshot::Sender<Bytes>,
}

impl Question {
    pub(crate) fn new(from: Name, payload: Bytes) -> (Self, oneshot::Receiver<Bytes>) {
        let (reply, receiver) = oneshot::channel();
        (Self { from, payload, reply }, receiver)
    }

    /// The node that asks.
    pub fn sender(&self) -> &str {
        &self.from
    }

    /// What it asks.
    pub fn payload(&self) -> &Bytes {
        &self.payload
    }

    /// Sends this node's reply, which is discarded if the gather is over.
    ///
    /// # Errors
    /// [`Error::PayloadTooLong`] or [`Error::Stopped`]; the node then counts as missing.
    pub fn reply(self, payload: impl Into<Bytes>) -> Result<(), Error> {
        self.reply.send(checked(payload.into())?).map_err(|_| Error::Stopped)
    }
}

/// The outcome of a [gather](Node::gather).
#[derive(Clone, Debug)]
pub struct Gathered {
    replies: BTreeMap<Name, Bytes>,
    missing: BTreeSet<Name>,
}

impl Gathered {
    /// Each node that replied and its reply, in order of name.
    pub fn replies(&self) -> impl ExactSizeIterator<Item = (&str, &Bytes)> {
        self.replies.iter().map(|(name, payload)| (&**name, payload))
    }

    /// The nodes that declined, were too slow or could not be reached, in order of name. Of those
    /// out of reach, it lists the ones that this node's settings name.
    pub fn missing(&self) -> impl ExactSizeIterator<Item = &str> {
        self.missing.iter().map(|name| &**name)
    }
}

/// Whoever reads this node's broadcasts and questions.
#[derive(Debug, Default)]
pub(crate) struct Audience(Mutex<Seats>);

#[derive(Debug, Default)]
struct Seats {
    /// Each with the number of broadcasts that it has just missed.
    listeners: Vec<(mpsc::Sender<Broadcast>, u64)>,
    respondent: Option<mpsc::Sender<Question>>,
}

impl Audience {
    fn seats(&self) -> MutexGuard<'_, Seats> {
        crate::sync::lock(&self.0)
    }

    pub(crate) fn hear(&self, from: &Name, payload: &Bytes) {
        self.seats().listeners.retain_mut(|(listener, missed)| {
            let (from, payload) = (from.clone(), payload.clone());
            match listener.try_send(Broadcast { from, payload, missed: *missed }) {
                Ok(()) => *missed = 0,
                Err(TrySendError::Full(_)) => *missed += 1,
                Err(TrySendError::Closed(_)) => return false,
            }
            true
        });
    }

    /// A question that nobody takes is dropped, and so declined.
    pub(crate) fn ask(&self, question: Question) {
        if let Some(respondent) = &self.seats().respondent {
            let _ = respondent.try_send(question);
        }
    }

    pub(crate) fn dismiss(&self) {
        *self.seats() = Seats::default();
    }
}
