//! Three replicas with 500 tenants are restarted one by one, and no checkpoint is lost.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, SystemTime};

use hustings::service::{Lease, Node, Postgres};
use testbed::postgres::Server;
use testbed::{Process, Signal, free_address, until};
use tokio::signal::unix::{SignalKind, signal};

const TENANTS: usize = 500;
const NAMES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Checkpoint,
    Start,
}

async fn serve(tenant: String, lease: Lease) {
    let say = |event| {
        println!("\n{event} {tenant} {}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros());
    };
    say("start");
    lease.lost().await;
    // Work that could not wind down would be dropped here.
    tokio::time::sleep(Duration::from_millis(100)).await;
    say("checkpoint");
}

/// The tests run this program again, with only this, to have a replica in a process of its own.
#[tokio::test]
#[ignore = "is a part of the other tests, which start it"]
async fn replica() {
    let [name, grantor] = ["NAME", "GRANTOR"].map(|variable| std::env::var(variable).unwrap());
    let mut node = Node::builder(&name).settle_time(Duration::from_secs(2));
    if grantor.starts_with("postgres") {
        node = node.postgres(Postgres::new(grantor));
    } else {
        node = node.voters(NAMES).data_dir(&name).lease(Duration::from_secs(5));
        for (voter, address) in NAMES.into_iter().zip(grantor.split(' ')) {
            node = if voter == name { node.listen(address) } else { node.peer(voter, address) };
        }
    }
    let (node, mut stop) = (node.start().await.unwrap(), signal(SignalKind::terminate()).unwrap());
    let tenants = node.distribute("tenants", (0..TENANTS).map(|it| it.to_string()), serve);
    let shutdown = async {
        stop.recv().await;
        node.shutdown().await;
    };
    tokio::join!(tenants, shutdown).0.unwrap_err();
}

/// Each tenant's events in these runs, in order of time.
fn events(runs: &[Process]) -> BTreeMap<String, Vec<(u64, Event)>> {
    let mut events = BTreeMap::<_, Vec<_>>::new();
    for line in runs.iter().flat_map(Process::stdout) {
        let (event, tenant, micros) = match Vec::from_iter(line.split(' '))[..] {
            ["start", tenant, micros] => (Event::Start, tenant, micros),
            ["checkpoint", tenant, micros] => (Event::Checkpoint, tenant, micros),
            _ => continue,
        };
        events.entry(tenant.into()).or_default().push((micros.parse().unwrap(), event));
    }
    events.values_mut().for_each(|own| own.sort());
    events
}

fn restart_each(grantor: &str) {
    let folder = testbed::data_folder();
    let start = |name| {
        let mut replica = Command::new(std::env::current_exe().unwrap());
        replica.args(["--exact", "rolling_restart::replica", "--ignored", "--nocapture"]);
        Process::start(replica.env("NAME", name).env("GRANTOR", grantor).current_dir(&folder))
    };
    let await_balance = |runs: &[Process]| {
        let is_running = |own: &&Vec<_>| matches!(own.last(), Some((_, Event::Start)));
        let share = |run| events(std::slice::from_ref(run)).values().filter(is_running).count();
        until("each replica has its share", || {
            let shares = Vec::from_iter(runs[runs.len() - 3..].iter().map(share));
            shares.iter().sum::<usize>() == TENANTS
                && shares.iter().all(|&it| it <= TENANTS * 5 / 12)
        });
    };
    let mut runs = Vec::from(NAMES.map(start));
    await_balance(&runs);
    for (at, name) in NAMES.into_iter().enumerate() {
        runs[at].signal(Signal::TERM);
        assert!(runs[at].wait().success());
        runs.push(start(name));
        await_balance(&runs);
    }

    // Tenants may still be moving, so all three are frozen before any output is judged.
    runs[NAMES.len()..].iter_mut().for_each(|run| run.signal(Signal::STOP));
    for run in &mut runs[NAMES.len()..] {
        run.signal(Signal::KILL);
        run.wait();
    }
    let (mut hand_overs, mut longest) = (0, 0);
    for (tenant, own) in events(&runs) {
        let in_turn = [Event::Start, Event::Checkpoint].into_iter().cycle();
        assert!(own.iter().zip(in_turn).all(|(it, due)| it.1 == due), "tenant {tenant}: {own:?}");
        for hand_over in own[1..].chunks_exact(2) {
            (hand_overs, longest) = (hand_overs + 1, longest.max(hand_over[1].0 - hand_over[0].0));
        }
    }
    assert!(hand_overs >= TENANTS);
    println!(
        "{hand_overs} hand-overs; the longest left its tenant down for {:?}",
        Duration::from_micros(longest)
    );
}

#[test]
fn on_voters() {
    restart_each(&NAMES.map(|_| free_address().to_string()).join(" "));
}

#[test]
fn on_postgres() {
    restart_each(&Server::start().url());
}
