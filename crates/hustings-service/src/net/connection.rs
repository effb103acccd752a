//! An open link: frames between a socket and the driver, and heartbeats in the gaps.

use std::future::pending;
use std::net::IpAddr;
use std::task::Poll;
use std::time::Duration;

use bytes::BytesMut;
use hustings_proto::{Dialled, Name, flow, wire};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use super::address_book::{Entry, Published};
use super::endpoint::Endpoint;
use super::fault::{Fault, for_other_end, within};
use super::framing::{Framed, Reader, Writer};
use super::hello::Hello;
use super::link::{self, Outgoing};
use super::registry::Registration;
use super::schema::{Frame, FrameKind};
use crate::io::LinkEvent;

/// A connection that both ends have accepted.
pub(super) struct Connection {
    pub(super) framed: Framed,
    pub(super) theirs: Hello,
    pub(super) dialled: Dialled,
    pub(super) ip: IpAddr,
    /// Where the other end can be dialled, if it listens.
    pub(super) address: Option<String>,
    pub(super) _registration: Registration,
}

impl Connection {
    /// Gives the node a link, and serves it until either end closes it. Once the machine has
    /// admitted it, any error that was reported under `label` is cleared.
    ///
    /// # Errors
    /// If one end's machine rejects the other, or the link fails before it is admitted.
    pub(super) async fn serve(mut self, endpoint: &Endpoint, label: &Name) -> Result<(), Fault> {
        let (Framed { reader, writer }, name) = (&mut self.framed, &self.theirs.from.name);
        let (link, outgoing, to_driver) = link::open(self.theirs.from.clone(), self.dialled);
        if endpoint.events.send(LinkEvent::Opened(link)).is_err() {
            return Ok(());
        }
        // A client has no address, and knows of none at first hand that its voters do not.
        let is_member = !self.theirs.is_client;
        let entry = is_member.then(|| endpoint.book.enter(name, self.address.take(), self.ip));
        let (silence, mut is_up) = (endpoint.hello.silence, false);
        reader.trust();
        let writing = async {
            // Whatever stops the writing, reading goes on: the other end's last words may be
            // unread, and to close with unread bytes would reset the connection and lose ours.
            let _ =
                write(writer, &outgoing, endpoint.book.published(), self.theirs.silence / 4).await;
            pending().await
        };
        let lingering = async {
            to_driver.closed().await;
            sleep(silence).await;
            Fault::Silent(silence)
        };
        let announcing = async {
            // Clients come and go without a word.
            if is_member {
                endpoint.until(|view| view.links.contains_key(name)).await;
                endpoint.clear_error(label);
                endpoint.neighbour_log.pass(|| tracing::info!(peer = %name, "link up"));
                is_up = true;
            }
            pending().await
        };
        let fault = tokio::select! {
            fault = read(reader, &to_driver, entry.as_ref(), silence) => fault,
            fault = writing => fault,
            fault = lingering => fault,
            fault = announcing => fault,
        };
        drop((entry, self.framed));

        // The name stays registered until the machine has done with this link. So its status never
        // vouches for the next connection under that name by what it knew of this one.
        let forgotten = endpoint.while_running(async {
            let _ = to_driver.send(None).await;
            to_driver.closed().await;
            endpoint.until(|view| !view.links.contains_key(name)).await;
        });
        match (forgotten.await, outgoing.rejection(), fault) {
            (None, ..) => {}
            (_, Some(why), _) => return Err(Fault::Rejected(why)),
            (.., fault @ Fault::Refused(_)) => return Err(fault),
            (.., fault) if is_up => {
                endpoint.neighbour_log.pass(|| tracing::warn!(peer = %name, "link down: {fault}"));
            }
            (.., Fault::Closed | Fault::Io(_)) if !is_member => {}
            (.., fault) => return Err(fault),
        }
        Ok(())
    }
}

async fn read(
    reader: &mut Reader,
    driver: &mpsc::Sender<Option<flow::Frame>>,
    entry: Option<&Entry<'_>>,
    silence: Duration,
) -> Fault {
    loop {
        let frame = match within(silence, reader.receive::<Frame>()).await.map(|frame| frame.kind) {
            Ok(Some(FrameKind::Message(bytes))) => match wire::decode(bytes) {
                Ok(Some(message)) => flow::Frame::Message(message),
                Ok(None) => continue,
                Err(garbled) => return garbled.into(),
            },
            Ok(Some(FrameKind::Mark(count))) => flow::Frame::Mark(count),
            Ok(Some(FrameKind::Ack(count))) => flow::Frame::Ack(count),
            Ok(Some(FrameKind::Addresses(addresses))) => {
                if let Some(entry) = entry {
                    entry.handle_addresses(addresses);
                }
                continue;
            }
            Ok(Some(FrameKind::Rejected(reason))) => return Fault::refused(&reason),
            Ok(None) => continue,
            Err(fault) => return fault,
        };
        let _ = driver.send(Some(frame)).await;
    }
}

async fn write(
    writer: &mut Writer,
    outgoing: &Outgoing,
    mut addresses: watch::Receiver<Published>,
    heartbeat: Duration,
) -> Result<(), Fault> {
    let mut buffer = BytesMut::new();
    addresses.mark_changed();
    loop {
        let kind = match outgoing.next() {
            Poll::Ready(Some(flow::Frame::Message(message))) => {
                wire::encode(&message, &mut buffer);
                Some(FrameKind::Message(buffer.split().freeze()))
            }
            Poll::Ready(Some(flow::Frame::Mark(count))) => Some(FrameKind::Mark(count)),
            Poll::Ready(Some(flow::Frame::Ack(count))) => Some(FrameKind::Ack(count)),
            Poll::Ready(None) => break,
            Poll::Pending => {
                writer.flush().await?;
                tokio::select! {
                    biased;
                    Ok(()) = addresses.changed() => {
                        Some(FrameKind::Addresses(addresses.borrow_and_update().write()))
                    }
                    () = outgoing.changed.notified() => continue,
                    () = sleep(heartbeat) => None,
                }
            }
        };
        writer.feed(&Frame { kind }).await?;
    }
    if let Some(why) = outgoing.rejection() {
        writer.feed(&Frame { kind: Some(FrameKind::Rejected(for_other_end(why))) }).await?;
    }
    writer.close().await
}
