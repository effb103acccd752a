//! The broadcasts and questions that reach a node, on their way to its user.

use std::fmt;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::stream::{self, Stream};
use hustings_proto::{GatherId, Name};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::error::Error;
use crate::limits::MAX_PAYLOAD_BYTES;
use crate::mailbox::Mailbox;
use crate::sync::lock;

/// At most this many broadcasts or questions wait for each reader, with this many bytes in all.
const BACKLOG: usize = 1024;
const BACKLOG_BYTES: usize = 8 * 1024 * 1024;

/// What some node [broadcast](crate::Node::broadcast).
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

/// What some node wants to [gather](crate::Node::gather). Dropping it declines to reply.
pub struct Question {
    id: GatherId,
    payload: Bytes,
    /// Until it has been answered.
    mailbox: Option<Arc<Mailbox>>,
}

impl Question {
    /// The node that asks.
    pub fn sender(&self) -> &str {
        &self.id.asker.name
    }

    /// What it asks.
    pub fn payload(&self) -> &Bytes {
        &self.payload
    }

    /// Sends this node's reply, which is discarded if the gather is over.
    ///
    /// # Errors
    /// [`Error::PayloadTooLong`] or [`Error::Stopped`]; the node then counts as missing.
    pub fn reply(mut self, payload: impl Into<Bytes>) -> Result<(), Error> {
        self.answer(Some(checked_payload(payload.into())?))
    }

    fn answer(&mut self, reply: Option<Bytes>) -> Result<(), Error> {
        self.mailbox.take().map_or(Ok(()), |mailbox| mailbox.reply(self.id.clone(), reply))
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        let _ = self.answer(None);
    }
}

impl fmt::Debug for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (from, payload) = (self.sender(), self.payload());
        f.debug_struct("Question").field("from", &from).field("payload", payload).finish()
    }
}

pub(crate) fn checked_payload(payload: Bytes) -> Result<Bytes, Error> {
    match payload.len() {
        ..=MAX_PAYLOAD_BYTES => Ok(payload),
        bytes => Err(Error::PayloadTooLong { bytes }),
    }
}

/// Whoever reads this node's broadcasts and questions. They subscribe here and not by mail, so
/// that they get all that arrives once their call has returned.
#[derive(Debug)]
pub(crate) struct Subscribers {
    mailbox: Arc<Mailbox>,
    feeds: Mutex<Feeds>,
}

#[derive(Debug, Default)]
struct Feeds {
    /// Each with the number of broadcasts that it has just missed.
    broadcasts: Vec<(Backlog<Broadcast>, u64)>,
    questions: Option<Backlog<Question>>,
}

impl Subscribers {
    pub(crate) fn new(mailbox: Arc<Mailbox>) -> Self {
        Self { mailbox, feeds: Mutex::default() }
    }

    pub(crate) fn broadcasts(&self) -> impl Stream<Item = Broadcast> + use<> {
        let ((backlog, stream), mut feeds) = (Backlog::new(), lock(&self.feeds));
        if self.mailbox.is_open() {
            feeds.broadcasts.retain(|(backlog, _)| !backlog.is_closed());
            feeds.broadcasts.push((backlog, 0));
        }
        stream
    }

    pub(crate) fn questions(&self) -> impl Stream<Item = Question> + use<> {
        let ((backlog, stream), mut feeds) = (Backlog::new(), lock(&self.feeds));
        if self.mailbox.is_open() {
            feeds.questions = Some(backlog);
        }
        stream
    }

    pub(crate) fn deliver_broadcast(&self, from: &Name, payload: &Bytes) {
        lock(&self.feeds).broadcasts.retain_mut(|(backlog, missed)| {
            let item = Broadcast { from: from.clone(), payload: payload.clone(), missed: *missed };
            *missed = if backlog.offer(item, payload.len()) { 0 } else { *missed + 1 };
            !backlog.is_closed()
        });
    }

    /// A question that nobody takes is dropped, and so declined.
    pub(crate) fn deliver_question(&self, id: GatherId, payload: Bytes) {
        let bytes = payload.len();
        let question = Question { id, payload, mailbox: Some(self.mailbox.clone()) };
        if let Some(backlog) = &lock(&self.feeds).questions {
            backlog.offer(question, bytes);
        }
    }

    /// Ends every feed. The mailbox must be closed, so that no other begins.
    pub(crate) fn close(&self) {
        *lock(&self.feeds) = Feeds::default();
    }
}

/// The sending side of a queue that is bounded in items and in bytes.
#[derive(Debug)]
struct Backlog<T> {
    items: mpsc::Sender<(T, OwnedSemaphorePermit)>,
    bytes: Arc<Semaphore>,
}

impl<T> Backlog<T> {
    fn new() -> (Self, impl Stream<Item = T> + use<T>) {
        let (items, mut receiver) = mpsc::channel(BACKLOG);
        let stream = stream::poll_fn(move |cx| {
            receiver.poll_recv(cx).map(|next| next.map(|(item, _room)| item))
        });
        (Self { items, bytes: Arc::new(Semaphore::new(BACKLOG_BYTES)) }, stream)
    }

    /// Returns whether there was room.
    fn offer(&self, item: T, bytes: usize) -> bool {
        let room = self.bytes.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
        room.is_ok_and(|room| self.items.try_send((item, room)).is_ok())
    }

    fn is_closed(&self) -> bool {
        self.items.is_closed()
    }
}
