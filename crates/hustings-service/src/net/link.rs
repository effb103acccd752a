//! The driver's end of a connection: its [`Flow`], shared with the task that serves the socket.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use futures::stream::{self, StreamExt};
use hustings_proto::flow::{Flow, Frame};
use hustings_proto::{Dialled, Message, Peer, Rejection};
use tokio::sync::{Notify, mpsc};

use crate::io::{Link, LinkSender, Overflow};
use crate::sync::lock;

/// At most this many frames wait for the driver. The other end's window bounds their bytes.
const INCOMING_FRAMES: usize = 256;

/// What waits to be sent on one link.
#[derive(Default)]
pub(super) struct Outgoing {
    state: Mutex<State>,
    /// Wakes the writer.
    pub(super) changed: Notify,
}

#[derive(Default)]
struct State {
    flow: Flow,
    /// The driver has dropped the link.
    is_closed: bool,
    rejection: Option<Rejection>,
    awaits_room: Option<Waker>,
}

/// Makes a link for the driver. `None` in the channel ends what the driver receives.
pub(super) fn open(
    peer: Peer,
    dialled: Dialled,
) -> (Link, Arc<Outgoing>, mpsc::Sender<Option<Frame>>) {
    let (outgoing, (to_driver, mut frames)) =
        (Arc::<Outgoing>::default(), mpsc::channel(INCOMING_FRAMES));
    let shared = outgoing.clone();
    // Marks are answered here, as the driver takes them, so a busy node slows its neighbours too.
    let receiver = stream::poll_fn(move |cx| {
        while let Some(frame) = ready!(frames.poll_recv(cx)).flatten() {
            if let Some(message) = lock(&shared.state).flow.handle_frame(frame) {
                return Poll::Ready(Some(message));
            }
            shared.changed.notify_one();
        }
        Poll::Ready(None)
    });
    let sender = Box::new(Sender(outgoing.clone()));
    (Link { peer, dialled, sender, receiver: receiver.boxed() }, outgoing, to_driver)
}

impl Outgoing {
    /// The next frame to send, or `Ready(None)` after the last. Once this is pending, wait for
    /// [`changed`](Self::changed).
    pub(super) fn next(&self) -> Poll<Option<Frame>> {
        let mut state = lock(&self.state);
        let frame = state.flow.poll_transmit();
        if state.flow.has_room()
            && let Some(driver) = state.awaits_room.take()
        {
            driver.wake();
        }
        if frame.is_some() || state.is_closed { Poll::Ready(frame) } else { Poll::Pending }
    }

    /// Why the machine closed the link, if the other end does not belong in its cluster.
    pub(super) fn rejection(&self) -> Option<Rejection> {
        lock(&self.state).rejection.clone()
    }
}

struct Sender(Arc<Outgoing>);

impl LinkSender for Sender {
    fn send(&mut self, message: Message) -> Result<(), Overflow> {
        lock(&self.0.state).flow.push(message).map_err(|_| Overflow)?;
        self.0.changed.notify_one();
        Ok(())
    }

    /// If the socket fails instead, the end of the link's messages wakes the driver.
    fn poll_room(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = lock(&self.0.state);
        if state.flow.has_room() {
            return Poll::Ready(());
        }
        state.awaits_room = Some(cx.waker().clone());
        Poll::Pending
    }

    fn reject(self: Box<Self>, why: Rejection) {
        lock(&self.0.state).rejection = Some(why);
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.is_closed = true;
        state.flow.close();
        self.0.changed.notify_one();
    }
}
