//! One direction of a link between two nodes in one process.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use futures::stream::{self, BoxStream, StreamExt};
use hustings_proto::flow::{Flow, Frame};
use hustings_proto::{Message, Rejection};

use crate::io::{LinkSender, Overflow};
use crate::sync::lock;

/// What is on its way. The receiver takes it straight from the sender's [`Flow`], so the order and
/// the bounds are those of a link between processes.
#[derive(Default)]
struct Pipe {
    flow: Flow,
    /// Whether either end has been dropped.
    is_closed: bool,
    /// Kept from one wait to the next, with whether it waits now.
    receiver: Option<Waker>,
    is_receiver_waiting: bool,
    sender: Option<Waker>,
}

impl Pipe {
    fn pop(&mut self) -> Option<Message> {
        loop {
            match self.flow.poll_transmit()? {
                Frame::Message(message) => return Some(message),
                Frame::Mark(count) => drop(self.flow.handle_frame(Frame::Ack(count))),
                Frame::Ack(_) => {}
            }
        }
    }
}

/// One end's hold on a pipe, which closes when either is dropped.
struct End(Arc<Mutex<Pipe>>);

impl End {
    fn poll_next(&self, cx: &Context<'_>) -> Poll<Option<Message>> {
        let mut pipe = lock(&self.0);
        let message = pipe.pop();
        if message.is_none() && !pipe.is_closed {
            pipe.receiver.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
            pipe.is_receiver_waiting = true;
            return Poll::Pending;
        }
        if pipe.flow.has_room() {
            wake(pipe.sender.take());
        }
        Poll::Ready(message)
    }
}

impl Drop for End {
    fn drop(&mut self) {
        let mut pipe = lock(&self.0);
        pipe.is_closed = true;
        wake(pipe.receiver.take());
        wake(pipe.sender.take());
    }
}

fn wake(waker: Option<Waker>) {
    waker.into_iter().for_each(Waker::wake);
}

struct Sender {
    end: End,
    /// Never cleared, since a link that has lost a message must deliver no later one.
    cut: Arc<AtomicBool>,
    redial: Box<dyn Fn() + Send>,
}

/// While `cut` is set, what is sent is lost. If the sender's node gives the link up though it wants
/// one, `redial` is called to open another after a pause.
pub(super) fn one_way(
    cut: Arc<AtomicBool>,
    redial: impl Fn() + Send + 'static,
) -> (Box<dyn LinkSender>, BoxStream<'static, Message>) {
    let pipe = Arc::<Mutex<Pipe>>::default();
    let (sender, receiver) = (End(pipe.clone()), End(pipe));
    let sender = Sender { end: sender, cut, redial: Box::new(redial) };
    (Box::new(sender), stream::poll_fn(move |cx| receiver.poll_next(cx)).boxed())
}

impl LinkSender for Sender {
    fn send(&mut self, message: Message) -> Result<(), Overflow> {
        let mut pipe = lock(&self.end.0);
        if self.cut.load(Relaxed) || pipe.is_closed {
            return Ok(());
        }
        let pushed = pipe.flow.push(message);
        if std::mem::take(&mut pipe.is_receiver_waiting) {
            pipe.receiver.iter().for_each(Waker::wake_by_ref);
        }
        drop(pipe);
        pushed.map_err(|_| Overflow).inspect_err(|_| (self.redial)())
    }

    fn poll_room(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut pipe = lock(&self.end.0);
        if pipe.flow.has_room() || pipe.is_closed {
            return Poll::Ready(());
        }
        pipe.sender = Some(cx.waker().clone());
        Poll::Pending
    }

    fn reject(self: Box<Self>, why: Rejection) {
        tracing::debug!("closed a link: {why}");
        (self.redial)();
    }
}
