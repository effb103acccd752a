//! What a crowd of clients that wait for one key costs three of `hustings node`. All the clients
//! share one thread of this process.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::fleet::megabytes;
use crate::measure::worst;
use crate::systems::System;

/// With a lease of 4 s, the renewals and pings of 4,000 clients are more than two cores can carry.
const LEASE: Duration = Duration::from_secs(15);

/// A `group` of the clients comes at once. The next wait until those are in the queue.
pub(crate) async fn wait(clients: usize, group: usize) -> Result<()> {
    let system = System::hustings();
    let voters = [0, 1, 2].map(|member| system.node(member, LEASE));
    // Each client has a link to each voter.
    let hard = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: hard, maximum: hard })?;
    let client = || system.joiner().client(true).lease(LEASE).only_keys(["crowded"]);
    let holder = client().start().await?;
    let (guard, mut watch) = (holder.acquire("crowded").await?, holder.watch_keys("").await?);

    let (began, mut waiting) = (Instant::now(), JoinSet::new());
    for count in 1..=clients {
        let node = client().start().await?;
        waiting.spawn(async move {
            node.acquire("crowded").await?.release().await;
            anyhow::Ok(node)
        });
        if count % group == 0 || count == clients {
            let queued = watch
                .wait_for(|keys| keys.get("crowded").is_some_and(|key| key.waiters() == count));
            timeout(4 * LEASE, queued)
                .await
                .with_context(|| format!("the queue does not reach {count}"))??;
        }
    }
    let queued = began.elapsed();
    sleep(LEASE).await;
    let (is_kept, began) = (guard.is_valid(), Instant::now());
    drop(guard);
    waiting.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    let peak = worst(&voters.each_ref().map(|voter| megabytes(voter, "VmHWM:")));
    println!("\n| {clients} clients that wait for one key | |\n|---|--:|");
    println!("| Until all are in the queue | {queued:.1?} |");
    println!("| The holder keeps the key meanwhile | {is_kept} |");
    println!("| From its release until all have had it | {:.1?} |", began.elapsed());
    println!("| The largest voter's peak resident memory, MB | {peak:.0} |");
    Ok(())
}
