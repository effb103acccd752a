//! The one queue from a node's handles to its driver.
//!
//! Each call has an id. It begins with a [`Mail::Begin`], which carries the channel for its answer,
//! and ends with a [`Mail::End`], which is sent when the caller's future or guard is dropped. So
//! one message both cancels a call and releases what the call was granted. A grant that races with
//! a cancellation therefore cannot leak.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};

use bytes::Bytes;
use hustings_proto::{CallId, Change, GatherId, Key, KeyInfo, Leases, Name, Resource, Time};
use tokio::sync::{Semaphore, mpsc, oneshot, watch};

use crate::error::Error;
use crate::grant::Grant;

/// At most this many calls wait for the driver to take them. Later ones wait for room. Other mail
/// cannot wait, since `drop` sends it, but there are at most two for each call, and one for each
/// question.
const CAPACITY: usize = 256;

#[derive(Debug)]
pub(crate) enum Mail {
    Begin(CallId, Call),
    /// The work under this grant is to wind down.
    Recall(CallId),
    /// With where to say that it has taken effect, if the caller waits for that.
    End(CallId, Kind, Option<Answer<()>>),
    /// The user's answer to a question, or that there will be none.
    Reply(GatherId, Option<Bytes>),
    Shutdown,
}

/// Where a call's answer goes. If it is dropped instead, the node has stopped.
pub(crate) type Answer<T> = oneshot::Sender<Result<T, Error>>;

#[derive(Debug)]
pub(crate) enum Call {
    /// For the leadership or a key.
    Acquire(hustings_proto::Call, Answer<Arc<Grant>>),
    /// For the keys with a prefix. It is answered when the first copy is whole.
    Watch(Key, Answer<watch::Receiver<HeldKeys>>),
    Lock(LockCall),
    ChangeVoters(Change, Answer<()>),
    Drain(Drain, Answer<()>),
    /// On behalf of another node, which has died.
    Release(Leases, Answer<()>),
    Broadcast(Bytes, Answer<()>),
    Gather(GatherCall),
}

#[derive(Debug)]
pub(crate) enum Drain {
    /// With who is to lead next.
    Begin(Option<Name>),
    Undo,
}

/// Which part of the driver has a call.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Grant,
    Lock,
    Voters,
    Tree,
}

/// Each holder of each key, by that key and its token.
pub(crate) type HeldKeys = Arc<BTreeMap<(Key, u64), KeyInfo>>;

#[derive(Debug)]
pub(crate) struct LockCall {
    pub(crate) resources: Vec<Resource>,
    pub(crate) wait: bool,
    pub(crate) answer: Answer<()>,
    /// For a caller that may give up, and will then want to know whom it was waiting for.
    pub(crate) blockers: Option<watch::Sender<Vec<Name>>>,
}

#[derive(Debug)]
pub(crate) struct GatherCall {
    pub(crate) payload: Bytes,
    pub(crate) ends: Time,
    /// Given when the question goes out: where the replies will arrive.
    pub(crate) answer: Answer<oneshot::Receiver<Replies>>,
}

pub(crate) type Replies = Vec<(Name, Bytes)>;

impl Call {
    fn kind(&self) -> Kind {
        match self {
            Self::Acquire(..) | Self::Watch(..) | Self::Drain(..) => Kind::Grant,
            Self::Lock(_) => Kind::Lock,
            Self::ChangeVoters(..) | Self::Release(..) => Kind::Voters,
            Self::Broadcast(..) | Self::Gather(_) => Kind::Tree,
        }
    }

    /// Whether the caller has gone already.
    pub(crate) fn is_abandoned(&self) -> bool {
        match self {
            Self::Acquire(_, answer) => answer.is_closed(),
            Self::Lock(LockCall { answer, .. })
            | Self::ChangeVoters(_, answer)
            | Self::Drain(_, answer)
            | Self::Release(_, answer)
            | Self::Broadcast(_, answer) => answer.is_closed(),
            Self::Watch(_, answer) => answer.is_closed(),
            Self::Gather(call) => call.answer.is_closed(),
        }
    }
}

pub(crate) fn channel() -> (Arc<Mailbox>, Inbox) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let (room, calls) = (Semaphore::new(CAPACITY), AtomicU64::new(0));
    let mailbox = Arc::new(Mailbox { sender, room, calls });
    (mailbox.clone(), Inbox { receiver, mailbox, taken: 0 })
}

/// The handles' side.
#[derive(Debug)]
pub(crate) struct Mailbox {
    sender: mpsc::UnboundedSender<Mail>,
    /// Closed once the node is stopping.
    room: Semaphore,
    calls: AtomicU64,
}

impl Mailbox {
    /// Makes a call, and waits for its answer. Cancelling this ends the call.
    pub(crate) async fn call<T>(
        self: &Arc<Self>,
        make: impl FnOnce(Answer<T>) -> Call,
    ) -> Result<(T, OpenCall), Error> {
        match self.room.try_acquire() {
            Ok(room) => room.forget(),
            Err(_) => self.room.acquire().await.map_err(|_| Error::Stopped)?.forget(),
        }
        let (answer, answered) = oneshot::channel();
        let (id, call) = (CallId(self.calls.fetch_add(1, Relaxed) + 1), make(answer));
        let open = OpenCall { mailbox: self.clone(), id, kind: call.kind(), ended: None };
        self.send(Mail::Begin(id, call))?;
        Ok((answered.await.map_err(|_| Error::Stopped)??, open))
    }

    pub(crate) fn reply(&self, id: GatherId, reply: Option<Bytes>) -> Result<(), Error> {
        self.send(Mail::Reply(id, reply))
    }

    /// Fails all later calls, and tells the driver to stop.
    pub(crate) fn shut_down(&self) {
        if self.is_open() {
            self.room.close();
            let _ = self.send(Mail::Shutdown);
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.room.is_closed()
    }

    fn send(&self, mail: Mail) -> Result<(), Error> {
        self.sender.send(mail).map_err(|_| Error::Stopped)
    }
}

/// A call that has begun. Dropping it ends the call, and frees whatever that was granted.
#[derive(Debug)]
pub(crate) struct OpenCall {
    mailbox: Arc<Mailbox>,
    id: CallId,
    kind: Kind,
    ended: Option<Answer<()>>,
}

impl OpenCall {
    pub(crate) fn recall(&self) {
        let _ = self.mailbox.send(Mail::Recall(self.id));
    }

    /// Resolves once this has been dropped, and that has taken effect or the node has stopped.
    pub(crate) fn ended(&mut self) -> impl Future<Output = ()> + Send + use<> {
        let (sender, receiver) = oneshot::channel();
        self.ended = Some(sender);
        async { drop(receiver.await) }
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        let _ = self.mailbox.send(Mail::End(self.id, self.kind, self.ended.take()));
    }
}

/// The driver's side. Once it is dropped, every call fails.
#[derive(Debug)]
pub(crate) struct Inbox {
    receiver: mpsc::UnboundedReceiver<Mail>,
    mailbox: Arc<Mailbox>,
    /// Calls whose room has yet to be given back, which is done in bulk.
    taken: usize,
}

impl Inbox {
    pub(crate) fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<Mail>> {
        let mail = self.receiver.poll_recv(cx);
        if let Poll::Ready(Some(Mail::Begin(..))) = mail {
            self.taken += 1;
            if self.taken == CAPACITY / 4 {
                self.mailbox.room.add_permits(std::mem::take(&mut self.taken));
            }
        }
        mail
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.mailbox.room.close();
    }
}
