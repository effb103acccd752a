//! Releasing the lease of a node that has died, so that its successor need not wait it out.
//!
//! ```text
//! node       ── renews ──x
//! job        ── works ──────x
//! watchdog               ├ kills ┤ no child left ─ releases
//! voters     ── bound to the node ──────────────────────────┤ free ─ grant to the successor
//! ```
//!
//! This is as safe as a release by the node itself. A release has two conditions. The holder must
//! act no more, which holds because the node is dead. And the work must have stopped, which holds
//! because the watchdog has no child left. A release names one run of the node and one token, so
//! however late it arrives, it ends no other lease. If the release is lost, the lease runs out as
//! usual.

use std::time::Duration;

use hustings::service::{Release, Remote};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::tls::TlsFiles;

/// A service manager waits for the watchdog before it starts the node again.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

/// Tells every neighbour at once, since any of them may be frozen or cut off from the voters.
pub(super) async fn send(release: Release, tls: &TlsFiles) -> anyhow::Result<()> {
    let (Release { leases, addresses }, tls) = (release, tls.load()?);
    let mut calls = JoinSet::new();
    for address in addresses {
        let neighbour = tls.clone().into_iter().fold(Remote::new(address), Remote::tls);
        let leases = leases.clone();
        calls.spawn(async move { timeout(RELEASE_TIMEOUT, neighbour.release(&leases)).await });
    }
    let outcomes = calls.join_all().await;
    if !outcomes.iter().any(|outcome| matches!(outcome, Ok(Ok(())))) {
        for error in outcomes.into_iter().filter_map(|outcome| outcome.ok()?.err()) {
            tracing::warn!("{error}; the lease will run out instead");
        }
    }
    Ok(())
}
