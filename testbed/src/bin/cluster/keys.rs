//! How fast keys are taken, beside etcd's locks. The clients share one thread of this process, and
//! each has connections and a session of its own.

use std::time::{Duration, Instant};

use anyhow::Result;
use etcd_client::LockOptions;
use hustings_service::Node;
use tokio::task::JoinSet;

use crate::measure::{median, range};
use crate::systems::System;

const SPAN: Duration = Duration::from_secs(2);
/// The lease of an etcd client, in seconds. It outlasts the client, and so needs no renewal.
const ETCD_LEASE: i64 = 3600;

struct Case {
    label: &'static str,
    clients: usize,
    keys: usize,
    /// Whether a client waits until its key is free, as it always does with etcd, or just drops the guard.
    waits: bool,
}

const CASES: [Case; 5] = [
    Case { label: "One client, a free key", clients: 1, keys: 1, waits: false },
    Case { label: "The same with `release().await`", clients: 1, keys: 1, waits: true },
    Case { label: "64 clients on 64 keys", clients: 64, keys: 64, waits: false },
    Case { label: "The same with `release().await`", clients: 64, keys: 64, waits: true },
    Case { label: "8 clients on one key", clients: 8, keys: 1, waits: false },
];

enum Client {
    Hustings(Node),
    Etcd(Box<etcd_client::Client>, i64),
}

impl Client {
    async fn connect(system: &System, number: usize) -> Result<Self> {
        if system.servers.is_empty() {
            return Ok(Self::Hustings(system.joiner().client(true).start().await?));
        }
        let mut etcd = etcd_client::Client::connect([&system.addresses[number % 3]], None).await?;
        let lease = etcd.lease_grant(ETCD_LEASE, None).await?.id();
        Ok(Self::Etcd(Box::new(etcd), lease))
    }

    /// Takes `key` and frees it.
    async fn turn(&mut self, key: &str, waits: bool) -> Result<()> {
        match self {
            Self::Hustings(node) if waits => node.acquire(key).await?.release().await,
            Self::Hustings(node) => drop(node.acquire(key).await?),
            Self::Etcd(etcd, lease) => {
                let held = etcd.lock(key, Some(LockOptions::new().with_lease(*lease))).await?;
                etcd.unlock(held.key()).await?;
            }
        }
        Ok(())
    }
}

/// The two systems take turns in each round, so that a change in the machine's load meets both.
pub(crate) async fn compare(rounds: usize) -> Result<()> {
    let (ours, theirs) = (System::hustings(), System::etcd());
    let _voters = ours.voters();
    println!("| Acquire and release, {rounds} rounds | hustings | etcd | Advantage |");
    println!("|---|--:|--:|--:|");
    for case in CASES {
        let mut both = Vec::new();
        for _ in 0..rounds {
            both.push([measure(&ours, &case).await?, measure(&theirs, &case).await?]);
        }
        let row = |unit: &str, figure: fn(&Turns) -> f64, ratio: fn([f64; 2]) -> f64| {
            let pairs = || both.iter().map(|pair| pair.each_ref().map(figure));
            let [ours, theirs] = [0, 1].map(|side| range(pairs().map(|pair| pair[side]), 0));
            let times = range(pairs().map(ratio), 1);
            println!("| {}, {unit} | {ours} | {theirs} | {times} |", case.label);
        };
        if case.clients == 1 {
            row("median µs", |turns| turns.median_us, |[ours, theirs]| theirs / ours);
        }
        row("a second", |turns| turns.a_second, |[ours, theirs]| ours / theirs);
    }
    Ok(())
}

struct Turns {
    median_us: f64,
    a_second: f64,
}

async fn measure(system: &System, case: &Case) -> Result<Turns> {
    let mut clients = Vec::new();
    for number in 0..case.clients {
        let mut client = Client::connect(system, number).await?;
        // The first turn opens the session.
        client.turn("first", true).await?;
        clients.push((client, format!("key-{}", number % case.keys)));
    }
    let (began, mut running, waits) = (Instant::now(), JoinSet::new(), case.waits);
    for (mut client, key) in clients {
        running.spawn(async move {
            let mut micros = Vec::new();
            while began.elapsed() < SPAN {
                let asked = Instant::now();
                client.turn(&key, waits).await?;
                micros.push(asked.elapsed().as_secs_f64() * 1e6);
            }
            anyhow::Ok((micros, client))
        });
    }
    let (ended, seconds) = (running.join_all().await, began.elapsed().as_secs_f64());
    let mut all = Vec::new();
    for result in ended {
        let (micros, client) = result?;
        all.extend(micros);
        if let Client::Hustings(node) = client {
            node.shutdown().await;
        }
    }
    Ok(Turns { median_us: median(&all), a_second: all.len() as f64 / seconds })
}
