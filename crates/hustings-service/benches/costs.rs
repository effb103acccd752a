//! What the service's locks cost beside tokio's `Mutex`, and what an idle cluster sends.
//!
//! All runs on one thread and is timed by that thread's CPU time, which needs Unix.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use hustings_service::{Cluster, ClusterBuilder};
use hustings_topology::{ReadOptions, Topology};
use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::Builder;
use tokio::sync::Mutex;
use tokio::task::{JoinSet, LocalSet, yield_now};

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

const SIZES: [usize; 3] = [3, 30, 300];
const ROUNDS: usize = 5;
const LOCKS: usize = 60_000;
const IDLE_LEASES: u32 = 20;

fn main() -> Fallible<()> {
    LocalSet::new().block_on(&Builder::new_current_thread().enable_time().build()?, locks())?;
    Builder::new_current_thread().enable_time().start_paused(true).build()?.block_on(idle())
}

async fn locks() -> Fallible<()> {
    println!("| Lock | Nodes | Messages | ns | ns for tokio's `Mutex` | Ratio |");
    println!("|---|--:|--:|--:|--:|--:|");
    let cases = [
        ("again, uncontended", 1, false),
        ("hand-over", 3, true),
        ("hand-over, no await inside", 3, false),
    ];
    for (case, contenders, awaits) in cases {
        for nodes in SIZES {
            let cluster = three_sharers_among(nodes)?.start()?;
            let (handles, mutex) = (cluster.nodes(), Arc::new(Mutex::new(())));
            handles[0].wait_for(|seen| seen.reachable().count() == nodes).await?;
            drop(handles[0].lock(["device"]).await?);

            let (before, mut ours, mut tokios, mut done) =
                (cluster.traffic(), f64::MAX, f64::MAX, 0);
            for _ in 0..ROUNDS {
                let sharers = handles[..contenders].iter().cloned();
                let sharers =
                    sharers.map(|node| async move || node.lock(["device"]).await.unwrap());
                let (time, count) = contend(sharers, awaits, LOCKS).await?;
                (ours, done) = (ours.min(time), done + count);

                let tasks = vec![mutex.clone(); contenders].into_iter();
                let tasks = tasks.map(|mutex| async move || mutex.clone().lock_owned().await);
                tokios = tokios.min(contend(tasks, awaits, 10 * LOCKS).await?.0);
            }
            let messages = (cluster.traffic() - before).locks() as f64 / done as f64;
            let ratio = ours / tokios;
            println!("| {case} | {nodes} | {messages:.1} | {ours:.0} | {tokios:.0} | {ratio:.1} |");
            cluster.shutdown().await;
        }
    }
    Ok(())
}

/// A chain of nodes in which the first three are all linked, and share a device.
fn three_sharers_among(nodes: usize) -> Fallible<ClusterBuilder> {
    let chain: String = (1..nodes).map(|node| format!("{} {node}\n", node - 1)).collect();
    let file = concat!(env!("CARGO_TARGET_TMPDIR"), "/chain.edges");
    std::fs::write(file, chain + "0 2\n")?;
    let topology = Topology::read(file, &ReadOptions::default())?;
    Ok(Cluster::builder(&topology).resource("device", ["n0", "n1", "n2"]))
}

/// Has each task take its lock over and over. Returns the nanoseconds for each lock, and how many
/// there were. With several tasks, only a lock that changes hands counts.
async fn contend<G>(
    tasks: impl ExactSizeIterator<Item: AsyncFn() -> G + 'static>,
    awaits: bool,
    locks: usize,
) -> Fallible<(f64, usize)> {
    let (alone, began) = (tasks.len() == 1, cpu_time()?);
    let tally = Arc::new((AtomicUsize::new(usize::MAX), AtomicUsize::new(0)));
    let mut running = JoinSet::new();
    for (me, lock) in tasks.enumerate() {
        let tally = tally.clone();
        running.spawn_local(async move {
            let (holder, count) = &*tally;
            while count.load(Relaxed) < locks {
                let _guard = lock().await;
                let changed = holder.swap(me, Relaxed) != me;
                // The first holder always waits, so that the others queue up behind it.
                if count.fetch_add(usize::from(changed || alone), Relaxed) == 0 || awaits {
                    yield_now().await;
                }
            }
        });
    }
    running.join_all().await;
    let count = tally.1.load(Relaxed);
    Ok(((cpu_time()? - began).as_nanos() as f64 / count as f64, count))
}

fn cpu_time() -> Fallible<Duration> {
    Ok(clock_gettime(ClockId::ThreadCPUTime).try_into()?)
}

async fn idle() -> Fallible<()> {
    println!(
        "\n| Idle, with a leader | Voters | Links + voters' hops | Messages a lease | Ratio |"
    );
    println!("|---|--:|--:|--:|--:|");
    for (family, all_vote) in [("ring", false), ("ring", true), ("star", true)] {
        for nodes in SIZES {
            let voters = if all_vote { nodes } else { 3 };
            let names = (0..voters).map(|voter| format!("n{voter}"));
            let topology = format!("{family}:{nodes}");
            let cluster = Cluster::builder(&topology.parse()?).voters(names).start()?;
            let leadership = cluster.node("n0")?.campaign().await?;
            // The default lease is a second.
            tokio::time::sleep(Duration::from_millis(2100)).await;
            let before = cluster.traffic();
            tokio::time::sleep(Duration::from_secs(1) * IDLE_LEASES).await;
            assert!(leadership.is_valid());
            let messages = (cluster.traffic() - before).total() as f64 / f64::from(IDLE_LEASES);

            // The leader is the hub of the star.
            let size: usize = match family {
                "ring" => nodes + (0..voters).map(|voter| voter.min(nodes - voter)).sum::<usize>(),
                _ => 2 * (nodes - 1),
            };
            let ratio = messages / size as f64;
            println!("| `{topology}` | {voters} | {size} | {messages:.0} | {ratio:.1} |");
        }
    }
    Ok(())
}
