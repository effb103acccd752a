//! A node as a tokio task, on either clock.

use tokio::sync::mpsc::UnboundedReceiver;

/// What a node's task owns.
pub(crate) trait Node: Send + 'static {
    /// What its channel carries.
    type Mail: Send;

    fn handle(&mut self, mail: Self::Mail);
}

/// Handles one piece of mail after another, until the channel closes.
#[allow(clippy::manual_async_fn, reason = "an `async fn` would hold its arguments twice")]
pub(crate) fn serve<N: Node>(
    mut node: N,
    mut inbox: UnboundedReceiver<N::Mail>,
) -> impl Future<Output = ()> {
    async move {
        while let Some(mail) = inbox.recv().await {
            node.handle(mail);
        }
    }
}
