//! Hearing of changes through `LISTEN`, where that works.

use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{Notify, broadcast, mpsc};
use tokio::time::timeout;
use tokio_postgres::AsyncMessage;

use super::settings::Target;
use crate::store::seam::{Answer, Failure};

/// How long a notification may take, if it comes at all.
const PROBE_LIMIT: Duration = Duration::from_secs(2);
/// Whoever is further behind than this looks at the tables.
const BACKLOG: usize = 1024;

pub(super) struct Hints {
    /// The place of a waiter whose turn has come.
    pub(super) turns: broadcast::Sender<i64>,
    /// The first byte of a key whose queue has changed, or 0 for any key.
    pub(super) changes: broadcast::Sender<u8>,
    /// Any waiter's turn may have come.
    pub(super) any_turn: Notify,
    is_listening: AtomicBool,
}

impl Hints {
    pub(super) fn new() -> Self {
        Self {
            turns: broadcast::Sender::new(BACKLOG),
            changes: broadcast::Sender::new(BACKLOG),
            any_turn: Notify::new(),
            is_listening: AtomicBool::new(false),
        }
    }

    /// How often to look at the tables. Even a listener must: nothing tells of an expiry.
    pub(super) fn poll_interval(&self) -> Duration {
        Duration::from_millis(if self.is_listening.load(Relaxed) { 500 } else { 100 })
    }

    /// Listens on a connection of its own, and returns once that is no use.
    ///
    /// Behind a transaction pooler, `LISTEN` would stay with a server connection that others use
    /// next. So this first listens on a channel that nobody else knows, and goes on only if it
    /// hears what `notify` sends there from another connection.
    pub(super) async fn listen<F: Answer<()>>(
        &self,
        target: &Target,
        notify: impl FnOnce(String) -> F,
    ) -> Result<Infallible, Failure> {
        let (client, mut connection) = target.config.connect(target.tls.clone()).await?;
        let (sender, mut payloads) = mpsc::unbounded_channel();
        let read = async {
            while let Some(message) = poll_fn(|cx| connection.poll_message(cx)).await {
                if let AsyncMessage::Notification(notification) = message? {
                    let _ = sender.send(notification.payload().to_owned());
                }
            }
            Err(Failure::broken("the connection was closed"))
        };
        let pass_on = async {
            let probe = format!("hustings_probe_{:x}", rand::random::<u64>());
            client.batch_execute(&format!("LISTEN {probe}")).await?;
            notify(probe).await?;
            timeout(PROBE_LIMIT, payloads.recv())
                .await
                .map_err(|_| Failure::silence(PROBE_LIMIT))?;
            client.batch_execute("LISTEN hustings").await?;
            self.is_listening.store(true, Relaxed);
            while let Some(payload) = payloads.recv().await {
                self.handle_payload(&payload, &target.cluster);
            }
            Err(Failure::broken("the connection was closed"))
        };
        let ended = tokio::select! { ended = read => ended, ended = pass_on => ended };
        self.is_listening.store(false, Relaxed);
        ended
    }

    /// `PLACE FIRST-BYTE CLUSTER`, with 0 for no place and for any key.
    fn handle_payload(&self, payload: &str, cluster: &str) -> Option<()> {
        let mut parts = payload.splitn(3, ' ');
        let (place, first_byte) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        parts.next().filter(|&of| of == cluster)?;
        match (place, first_byte) {
            (_, 0) => self.any_turn.notify_one(),
            (0, _) => {}
            _ => _ = self.turns.send(place),
        }
        self.changes.send(first_byte).ok().map(drop)
    }
}
