//! All that comes from outside the process, and the sending halves of the open links.

use std::collections::BTreeMap;
use std::task::{Context, Poll, ready};

use futures::stream::{self, AbortHandle, BoxStream, SelectAll, StreamExt};
use hustings_proto::{Input, LinkId, Message, Rejection};
use tokio::sync::mpsc;

use crate::io::{Link, LinkErrors, LinkEvent, LinkSender, Overflow, StoreReport};

pub(super) struct Links {
    /// Only those streams are polled that have news, each in its turn.
    incoming: SelectAll<BoxStream<'static, Event>>,
    /// Each with the means to stop reading it.
    senders: BTreeMap<LinkId, (Box<dyn LinkSender>, AbortHandle)>,
    opened: u64,
}

enum Event {
    Link(LinkEvent),
    /// `None` after the last.
    Received(LinkId, Option<Message>),
    Report(StoreReport),
}

pub(super) enum Arrival {
    Input(Input),
    LinkErrors(LinkErrors),
    Report(StoreReport),
}

impl Links {
    pub(super) fn new(
        mut events: mpsc::UnboundedReceiver<LinkEvent>,
        reports: BoxStream<'static, StoreReport>,
    ) -> Self {
        let events = stream::poll_fn(move |cx| events.poll_recv(cx)).map(Event::Link);
        let incoming = stream::select_all([events.boxed(), reports.map(Event::Report).boxed()]);
        Self { incoming, senders: BTreeMap::new(), opened: 0 }
    }

    pub(super) fn poll_arrival(&mut self, cx: &mut Context<'_>) -> Poll<Arrival> {
        loop {
            let Some(event) = ready!(self.incoming.poll_next_unpin(cx)) else {
                return Poll::Pending;
            };
            return Poll::Ready(match event {
                Event::Link(LinkEvent::Opened(link)) => Arrival::Input(self.open(link)),
                Event::Link(LinkEvent::Errors(errors)) => Arrival::LinkErrors(errors),
                Event::Received(id, Some(message)) => Arrival::Input(Input::Message(id, message)),
                Event::Received(id, None) => match self.senders.remove(&id) {
                    Some(_) => Arrival::Input(Input::LinkDown(id)),
                    None => continue,
                },
                Event::Report(report) => Arrival::Report(report),
            });
        }
    }

    fn open(&mut self, link: Link) -> Input {
        self.opened += 1;
        let (id, (messages, abort)) = (LinkId(self.opened), stream::abortable(link.receiver));
        let messages = messages.map(Some).chain(stream::iter([None]));
        self.incoming.push(messages.map(move |message| Event::Received(id, message)).boxed());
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
