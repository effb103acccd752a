//! What many keys and many clients cost the three voters. All other nodes share one thread of this
//! process.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use hustings_service::{KeyGuard, Node, Snapshot};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use testbed::{Process, Signal, find};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::measure::{field, range, worst};
use crate::systems::{NAMES, System};

const NODES: usize = 100;
const KEYS_EACH: usize = 1000;
/// The default, which all nodes keep.
const LEASE: Duration = Duration::from_secs(1);
const IDLE_LEASES: u32 = 5;
/// For each node, while it takes its keys.
const CALLS_AT_ONCE: usize = 10;
const CLIENTS_AT_ONCE: usize = 8;

/// Has a fleet hold many keys, and kills the arbiter once in each round.
pub(crate) async fn hold(rounds: usize, are_clients: bool) -> Result<()> {
    let system = System::hustings();
    let (mut voters, mut nodes) = (system.voters(), Vec::new());
    for _ in 0..NODES {
        let node = system.joiner().client(are_clients).start().await?;
        node.wait_for(Snapshot::is_ready).await?;
        nodes.push(node);
    }
    println!("\n| {NODES} {} | |\n|---|--:|", if are_clients { "clients" } else { "members" });
    let mut guards = Vec::new();
    for keys_each in [1, KEYS_EACH - 1] {
        guards.extend(take(&nodes, guards.len(), keys_each).await?);
        let messages = idle_messages(&mut voters, &nodes).await;
        println!("| Idle messages in a lease, with {} keys | {messages:.0} |", held(&guards));
    }

    let (mut random, mut peaks, mut pauses) = (Pcg64::seed_from_u64(1), Vec::new(), Vec::new());
    for _ in 0..rounds {
        // Time for the last victim to return, and a random point between two renewals.
        sleep(LEASE.mul_f64(random.random_range(2.0..3.0))).await;
        let victim = arbiter(&mut voters, &nodes[0]).await?;
        peaks.push(megabytes(&voters[victim], "VmHWM:"));
        let killed = Instant::now();
        voters[victim].signal(Signal::KILL);
        voters[victim].wait();
        nodes[0].acquire("free").await?.release().await;
        pauses.push(killed.elapsed().div_duration_f64(LEASE));
        voters[victim] = system.voter(victim);
    }
    println!("| The arbiter's peak resident memory, MB | {} |", range(peaks, 0));
    println!("| From its `kill -9` to the next grant, leases | {} |", range(pauses, 2));
    println!("| Keys still held | {} of {} |", held(&guards), guards.len());
    Ok(())
}

fn held(guards: &[KeyGuard]) -> usize {
    guards.iter().filter(|guard| guard.is_valid()).count()
}

/// Has each node take `count` keys, numbered from `first`.
async fn take(nodes: &[Node], first: usize, count: usize) -> Result<Vec<KeyGuard>> {
    let mut running = JoinSet::new();
    for (node, first) in nodes.iter().zip((first..).step_by(count)) {
        for offset in 0..CALLS_AT_ONCE {
            let node = node.clone();
            running.spawn(async move {
                let mut guards = Vec::new();
                for number in (first + offset..first + count).step_by(CALLS_AT_ONCE) {
                    guards.push(node.acquire(format!("tenants/{number:08}")).await?);
                }
                anyhow::Ok(guards)
            });
        }
    }
    let taken: Result<Vec<_>> = running.join_all().await.into_iter().collect();
    Ok(taken?.into_iter().flatten().collect())
}

/// What all nodes together send in a lease.
async fn idle_messages(voters: &mut [Process; 3], nodes: &[Node]) -> f64 {
    let mut total = || {
        let by_voters: u64 = voters.iter_mut().map(|voter| sent(voter, "all")).sum();
        by_voters + nodes.iter().map(|node| node.traffic().total()).sum::<u64>()
    };
    sleep(2 * LEASE).await;
    let (before, began) = (total(), Instant::now());
    sleep(IDLE_LEASES * LEASE).await;
    (total() - before) as f64 / began.elapsed().div_duration_f64(LEASE)
}

/// The voter that sends most about keys while `node` takes some.
async fn arbiter(voters: &mut [Process; 3], node: &Node) -> Result<usize> {
    let before = voters.each_mut().map(|voter| sent(voter, "keys"));
    for _ in 0..20 {
        node.acquire("free").await?.release().await;
    }
    let after = voters.each_mut().map(|voter| sent(voter, "keys"));
    Ok((0..3).max_by_key(|&voter| after[voter] - before[voter]).expect("there are voters"))
}

/// How many messages of a `kind` the voter has sent.
fn sent(voter: &mut Process, kind: &str) -> u64 {
    let answered = voter.stdout().len();
    voter.tell(kind);
    find("a voter answers", || voter.stdout().get(answered)?.parse().ok())
}

pub(crate) fn megabytes(voter: &Process, name: &str) -> f64 {
    field(&voter.id().to_string(), name).expect("the voter runs") * 1024.0 / 1e6
}

/// Has about `clients` clients come, take a key and go, each with a name and a key of its own.
pub(crate) async fn come_and_go(clients: usize) -> Result<()> {
    let system = System::hustings();
    let (voters, step) = (system.voters(), clients.div_ceil(10));
    println!("\n| Clients so far | Largest voter, resident MB | Largest data directory, bytes |");
    println!("|--:|--:|--:|");
    for tenth in 1..=10 {
        let mut running = JoinSet::new();
        for _ in 0..step {
            if running.len() == CLIENTS_AT_ONCE {
                running.join_next().await.expect("some are running")??;
            }
            let client = system.joiner().client(true);
            running.spawn(async move {
                let node = client.start().await?;
                node.acquire(node.name()).await?.release().await;
                node.shutdown().await;
                anyhow::Ok(())
            });
        }
        running.join_all().await.into_iter().collect::<Result<()>>()?;
        let memory = worst(&voters.each_ref().map(|voter| megabytes(voter, "VmRSS:")));
        let disk = worst(&NAMES.map(|name| {
            let files = fs::read_dir(system.file(name)).expect("a voter has a directory");
            files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len() as f64)).sum()
        }));
        println!("| {} | {memory:.1} | {disk} |", tenth * step);
    }
    Ok(())
}
