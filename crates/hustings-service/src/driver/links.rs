//! Everything that comes from outside the process, and the sending halves of the open links.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use futures::future::BoxFuture;
use futures::stream::{self, AbortHandle, FuturesUnordered, Stream, StreamExt};
use hustings_proto::{Input, LinkId, Message, Rejection, StoreEvent};
use tokio::sync::mpsc;

use crate::io::{Link, LinkErrors, LinkEvent, LinkSender, Overflow};
use crate::sync::lock;

/// One turn takes at most this much from each source, so that none can keep the others waiting.
const BATCH: usize = 64;

pub(super) struct Connections {
    /// One for each source, polled only when that has news. They last as long as their sources:
    /// `SelectAll` would allocate for each message.
    readers: FuturesUnordered<BoxFuture<'static, ()>>,
    /// Where the readers put what has arrived, and what this turn has taken from there.
    arrived: Arc<Mutex<VecDeque<Event>>>,
    taken: VecDeque<Event>,
    /// Each with the means to stop reading it.
    senders: BTreeMap<LinkId, (Box<dyn LinkSender>, AbortHandle)>,
    opened: u64,
}

enum Event {
    Link(LinkEvent),
    /// `None` after the last.
    Received(LinkId, Option<Message>),
    FromStore(StoreEvent),
}

pub(super) enum Arrival {
    Input(Input),
    LinkErrors(LinkErrors),
}

impl Connections {
    pub(super) fn new(
        mut events: mpsc::UnboundedReceiver<LinkEvent>,
        store: Option<mpsc::UnboundedReceiver<StoreEvent>>,
    ) -> Self {
        let (readers, arrived, taken, senders) = Default::default();
        let links = Self { readers, arrived, taken, senders, opened: 0 };
        links.read(stream::poll_fn(move |cx| events.poll_recv(cx)).map(Event::Link));
        if let Some(mut events) = store {
            links.read(stream::poll_fn(move |cx| events.poll_recv(cx)).map(Event::FromStore));
        }
        links
    }

    fn read(&self, mut source: impl Stream<Item = Event> + Send + Unpin + 'static) {
        let arrived = self.arrived.clone();
        self.readers.push(Box::pin(poll_fn(move |cx| {
            let mut arrived = lock(&arrived);
            for _ in 0..BATCH {
                match ready!(source.poll_next_unpin(cx)) {
                    Some(event) => arrived.push_back(event),
                    None => return Poll::Ready(()),
                }
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        })));
    }

    /// Takes what has arrived, for [`next_arrival`](Self::next_arrival) to give out in this turn.
    pub(super) fn poll_sources(&mut self, cx: &mut Context<'_>) {
        while let Poll::Ready(Some(())) = self.readers.poll_next_unpin(cx) {}
        std::mem::swap(&mut self.taken, &mut lock(&self.arrived));
    }

    pub(super) fn next_arrival(&mut self) -> Option<Arrival> {
        loop {
            return Some(match self.taken.pop_front()? {
                Event::Link(LinkEvent::Opened(link)) => Arrival::Input(self.open(link)),
                Event::Link(LinkEvent::Errors(errors)) => Arrival::LinkErrors(errors),
                Event::Received(id, Some(message)) => Arrival::Input(Input::Message(id, message)),
                Event::Received(id, None) => match self.senders.remove(&id) {
                    Some(_) => Arrival::Input(Input::LinkDown(id)),
                    None => continue,
                },
                Event::FromStore(event) => Arrival::Input(Input::FromStore(event)),
            });
        }
    }

    fn open(&mut self, link: Link) -> Input {
        self.opened += 1;
        let (id, (messages, abort)) = (LinkId(self.opened), stream::abortable(link.receiver));
        let messages = messages.map(Some).chain(stream::iter([None]));
        self.read(messages.map(move |message| Event::Received(id, message)));
        self.senders.insert(id, (link.sender, abort));
        Input::LinkUp(id, link.peer, link.dialled)
    }

    pub(super) fn send(&mut self, link: LinkId, message: Message) -> Result<(), Overflow> {
        self.senders.get_mut(&link).map_or(Ok(()), |(sender, _)| sender.send(message))
    }

    /// Whether each of `links` can take a payload. If not, `cx` is woken when that may have changed.
    pub(super) fn have_room(&mut self, cx: &mut Context<'_>, links: &[LinkId]) -> bool {
        links.iter().all(|link| {
            self.senders.get_mut(link).is_none_or(|(sender, _)| sender.poll_room(cx).is_ready())
        })
    }

    pub(super) fn close(&mut self, link: LinkId) {
        self.remove(link);
    }

    pub(super) fn reject(&mut self, link: LinkId, why: Rejection) {
        if let Some(sender) = self.remove(link) {
            sender.reject(why);
        }
    }

    fn remove(&mut self, link: LinkId) -> Option<Box<dyn LinkSender>> {
        let (sender, reading) = self.senders.remove(&link)?;
        reading.abort();
        Some(sender)
    }
}
