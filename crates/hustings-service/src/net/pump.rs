//! An open link: messages between a socket and the node's queues, and heartbeats in the gaps.

use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::Endpoint;
use super::fault::{Fault, within};
use super::seats::Seat;
use super::wire::{Reader, Wire, Writer};
use crate::config::{MAX_LEASE, longest_binding};
use crate::message::Message;
use crate::peer::Peer;
use crate::seams::Channel;

pub(super) const MIN_SILENCE: Duration = Duration::from_secs(1);
pub(super) const MAX_SILENCE: Duration = Duration::from_secs(10);

/// What follows the handshake.
pub(super) type Frame = Option<Message>;
const HEARTBEAT: Frame = None;

/// For how long a link may be silent. No takeover waits for this: the node routes around a
/// neighbour that does not answer much sooner. It decides when to try a new connection.
pub(crate) fn silence_limit(lease: Duration) -> Duration {
    (2 * lease).clamp(MIN_SILENCE, MAX_SILENCE)
}

/// A connection that both ends have accepted.
pub(super) struct Connection {
    pub(super) wire: Wire,
    pub(super) peer: Peer,
    pub(super) their_silence: Duration,
    pub(super) _seat: Seat,
}

impl Endpoint {
    /// Gives the node a link, and serves it until either end closes it.
    pub(super) async fn pump(&self, mut connection: Connection) {
        let Connection { wire: Wire { reader, writer }, peer, their_silence, .. } = &mut connection;
        let (link, Channel { outgoing: to_node, incoming: from_node }) = Channel::pair();
        if self.links.send((peer.clone(), Box::new(link))).is_err() {
            return;
        }
        self.errors.send_if_modified(|errors| errors.remove(&peer.name).is_some());
        self.neighbour_log.pass(|| tracing::info!(peer = %peer.name, "link up"));

        reader.trust();
        let silence = self.hello.silence;
        let writing = async {
            // Whatever stops the writing, reading goes on: the other end's last words may be
            // unread, and to close with unread bytes would reset the connection and lose ours.
            let _ = write(writer, from_node, *their_silence / 4).await;
            std::future::pending().await
        };
        let lingered = async {
            to_node.closed().await;
            sleep(silence).await;
            Fault::Silent(silence)
        };
        let fault = tokio::select! {
            fault = read(reader, &to_node, silence) => fault,
            fault = writing => fault,
            fault = lingered => fault,
        };
        if !self.links.is_closed() {
            self.neighbour_log.pass(|| tracing::warn!(peer = %peer.name, "link down: {fault}"));
        }
    }
}

async fn read(reader: &mut Reader, node: &mpsc::Sender<Message>, silence: Duration) -> Fault {
    loop {
        match within(silence, reader.receive::<Frame>()).await {
            // A voter would store such a grant, and no restart could free it.
            Ok(Some(Message::Request { request, .. }))
                if request.lasts > longest_binding(MAX_LEASE) =>
            {
                return Fault::Garbled;
            }
            Ok(Some(message)) => drop(node.send(message).await),
            Ok(None) => {}
            Err(fault) => return fault,
        }
    }
}

async fn write(
    writer: &mut Writer,
    mut node: mpsc::Receiver<Message>,
    pause: Duration,
) -> Result<(), Fault> {
    loop {
        match timeout(pause, node.recv()).await {
            Ok(Some(message)) => writer.feed(&Some(message)).await?,
            Ok(None) => return writer.close().await,
            Err(_) => writer.feed(&HEARTBEAT).await?,
        }
        if node.is_empty() {
            writer.flush().await?;
        }
    }
}
