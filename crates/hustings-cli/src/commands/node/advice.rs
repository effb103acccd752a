//! The advice that a node prints when it has no majority because other voters have exited, as they
//! do when their commands end.

use std::convert::Infallible;
use std::future::pending;

use hustings::service::{Error, Node, Snapshot};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::output;

/// A majority that is back within this many leases is not worth a word.
const LEASES: u32 = 3;

/// Says once why the command does not run, if the node has had a majority and is left without.
pub(super) async fn when_left_alone(node: &Node) -> Infallible {
    if let Ok(seen) = left_alone(node).await {
        let is_gone = |voter: &&str| seen.reachable().all(|name| name != *voter);
        let gone = output::plain(&seen.voters().filter(is_gone).collect::<Vec<_>>().join(", "));
        let advice = format!(
            "{}: the command waits, because too many voters are gone: {gone}. A node exits when \
             its command ends, and takes its vote along. To run a step on each machine in turn, \
             keep the voters running with `--vote-only`, and use \
             `hustings lock KEY --join HOST:PORT -- COMMAND`",
            node.name()
        );
        // Stderr can block.
        spawn_blocking(|| output::note(advice));
    }
    pending().await
}

async fn left_alone(node: &Node) -> Result<Snapshot, Error> {
    node.wait_for(Snapshot::has_quorum).await?;
    loop {
        let limit = node.wait_for(|seen| !seen.has_quorum()).await?.lease() * LEASES;
        if timeout(limit, node.wait_for(Snapshot::has_quorum)).await.is_err() {
            return Ok(node.snapshot());
        }
    }
}
