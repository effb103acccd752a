//! The parts that this program plays when it is started again, in the folder of a system.

use std::fs::File;
use std::io::{self, Write};
use std::process::Command;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use etcd_client::{Client, LockOptions, ResignOptions};
use hustings_service::{Node, NodeBuilder, Snapshot};
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::systems::NAMES;

/// Each leader appends `NAME MICROSECONDS` to this file, about once a millisecond.
pub(crate) const WRITES: &str = "writes";
/// Each holder of the lock appends its name to this file.
pub(crate) const HOLDERS: &str = "holders";

pub(crate) fn play(role: &[&str]) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match *role {
            ["write", name] => write(name).await,
            ["etcd-lead", name, member] => lead_with_etcd(name, member).await,
            ["etcd-lock", name, member] => lock_with_etcd(name, member).await,
            ["lock", name, ref addresses @ ..] => lock(name, addresses).await,
            ["vote", name, ref addresses @ ..] => vote(name, addresses).await,
            _ => bail!("give the number of rounds"),
        }
    })
}

pub(crate) fn now() -> Duration {
    UNIX_EPOCH.elapsed().expect("the clock is past 1970")
}

fn log(name: &str) -> io::Result<File> {
    File::options().append(true).create(true).open(name)
}

async fn write(name: &str) -> Result<()> {
    // Nothing else would end it when one of etcd's candidates is killed.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    let mut writes = log(WRITES)?;
    loop {
        writes.write_all(format!("{name} {}\n", now().as_micros()).as_bytes())?;
        sleep(Duration::from_millis(1)).await;
    }
}

/// A connection and a lease, which is renewed three times in its length as etcd's own client does.
async fn session(member: &str, seconds: i64) -> Result<(Client, i64)> {
    let mut client = Client::connect([member], None).await?;
    let lease = client.lease_grant(seconds, None).await?;
    let (mut keeper, mut answers) = client.lease_keep_alive(lease.id()).await?;
    let pause = Duration::from_secs(lease.ttl().try_into()?) / 3;
    tokio::spawn(async move {
        while keeper.keep_alive().await.is_ok() && answers.message().await.is_ok() {
            sleep(pause).await;
        }
    });
    println!("ready with a lease of {}", lease.ttl());
    Ok((client, lease.id()))
}

/// As `hustings node` does, it starts the writer on winning and lets it end before it resigns.
async fn lead_with_etcd(name: &str, member: &str) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    // etcd rounds this up to its shortest.
    let (mut client, lease) = session(member, 1).await?;
    let leader = client.campaign("leader", name, lease).await?.take_leader().context("no key")?;
    let mut writer = Command::new(std::env::current_exe()?).args(["write", name]).spawn()?;
    terminate.recv().await;
    kill_process(Pid::from_child(&writer), Signal::TERM)?;
    writer.wait()?;
    client.resign(Some(ResignOptions::new().with_leader(leader))).await?;
    Ok(())
}

async fn lock_with_etcd(name: &str, member: &str) -> Result<()> {
    let ((mut client, lease), mut holders) = (session(member, 60).await?, log(HOLDERS)?);
    take_orders(async || {
        let asked = Instant::now();
        let held = client.lock("lock", Some(LockOptions::new().with_lease(lease))).await?;
        let waited = asked.elapsed();
        holders.write_all(name.as_bytes())?;
        client.unlock(held.key()).await?;
        Ok(waited)
    })
    .await
}

fn voter(name: &str, addresses: &[&str]) -> NodeBuilder {
    let mut node = Node::builder(name).data_dir(name).voters(NAMES);
    for (peer, address) in NAMES.into_iter().zip(addresses) {
        node = if peer == name { node.listen(address) } else { node.peer(peer, address) };
    }
    node
}

/// Answers each line of stdin with how many messages it has sent: about `keys`, or else in all.
async fn vote(name: &str, addresses: &[&str]) -> Result<()> {
    let (node, mut orders) = (voter(name, addresses).start().await?, orders());
    node.wait_for(Snapshot::is_ready).await?;
    eprintln!("{name} is ready");
    while let Some(kind) = orders.recv().await {
        let sent = node.traffic();
        println!("{}", if kind? == "keys" { sent.keys() } else { sent.total() });
    }
    Ok(())
}

async fn lock(name: &str, addresses: &[&str]) -> Result<()> {
    let node = voter(name, addresses).resource("lock", NAMES);
    let (node, mut holders) = (node.start().await?, log(HOLDERS)?);
    node.wait_for(|seen| seen.neighbours().count() == 2).await?;
    println!("ready");
    take_orders(async || {
        let asked = Instant::now();
        let _guard = node.lock(["lock"]).await?;
        let waited = asked.elapsed();
        holders.write_all(name.as_bytes())?;
        Ok(waited)
    })
    .await
}

/// The lines of stdin.
fn orders() -> mpsc::UnboundedReceiver<io::Result<String>> {
    let (order, orders) = mpsc::unbounded_channel();
    std::thread::spawn(move || io::stdin().lines().try_for_each(|line| order.send(line)));
    orders
}

/// For each line of stdin, takes turns for that many milliseconds, and at least one.
/// It answers with the nanoseconds for which the last turn waited.
async fn take_orders(mut turn: impl AsyncFnMut() -> Result<Duration>) -> Result<()> {
    let mut orders = orders();
    while let Some(line) = orders.recv().await {
        let end = Instant::now() + Duration::from_millis(line?.parse()?);
        let mut waited = turn().await?;
        while Instant::now() < end {
            waited = turn().await?;
        }
        println!("{}", waited.as_nanos());
    }
    Ok(())
}
