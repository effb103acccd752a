//! Keys spread over a fleet.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::pending;
use std::sync::{Arc, Mutex};

use hustings_service::{Error, KeySet, Lease};
use metrics_exporter_prometheus::PrometheusBuilder;
use tokio::time::{Instant, sleep};

use crate::*;

const KEYS: usize = 200;
/// Long enough for a live holder to give up what is not its share.
const SETTLED: Duration = Duration::from_secs(6);

fn tenants() -> KeySet {
    KeySet::from((0..KEYS).map(|number| format!("tenant-{number}")))
}

/// Sees each piece of work begin and end, and fails the test if two overlap or a token falls.
#[derive(Clone, Default)]
struct Witness(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    running: BTreeMap<String, (String, Lease)>,
    ended: BTreeMap<String, (Instant, u64)>,
    starts: usize,
    longest_idle: Duration,
    violations: Vec<String>,
}

struct Work(Witness, String);

impl Drop for Work {
    fn drop(&mut self) {
        let mut seen = self.0.0.lock().unwrap();
        if let Some((_, lease)) = seen.running.remove(&self.1) {
            seen.ended.insert(self.1.clone(), (Instant::now(), lease.token()));
        }
    }
}

impl Witness {
    fn join(&self, node: &Node, keys: KeySet) -> JoinHandle<Result<Infallible, Error>> {
        let (witness, name, node) = (self.clone(), node.name().to_owned(), node.clone());
        let work = move |key, lease| {
            let work = witness.begin(key, &name, lease);
            async move {
                let _work = work;
                pending::<()>().await;
            }
        };
        tokio::spawn(async move { node.distribute("tenants", keys, work).await })
    }

    fn begin(&self, key: String, node: &str, lease: Lease) -> Work {
        let seen = &mut *self.0.lock().unwrap();
        if let Some(&(ended, token)) = seen.ended.get(&key) {
            seen.longest_idle = seen.longest_idle.max(ended.elapsed());
            seen.violations.extend((lease.token() <= token).then(|| format!("{key}'s token fell")));
        }
        if let Some((other, _)) = seen.running.insert(key.clone(), (node.into(), lease)) {
            seen.violations.push(format!("{key} runs on {other} and on {node}"));
        }
        seen.starts += 1;
        Work(self.clone(), key)
    }

    /// How many keys each node runs.
    fn loads(&self) -> BTreeMap<String, usize> {
        let (seen, mut loads) = (self.0.lock().unwrap(), BTreeMap::new());
        assert_eq!(seen.violations, [""; 0]);
        for (node, lease) in seen.running.values() {
            assert!(lease.is_valid());
            *loads.entry(node.clone()).or_default() += 1;
        }
        loads
    }

    fn running(&self) -> usize {
        self.loads().values().sum()
    }

    /// Since the last call: how often work has begun, and the longest that a key was without it.
    fn moves(&self) -> (usize, Duration) {
        let seen = &mut *self.0.lock().unwrap();
        (std::mem::take(&mut seen.starts), std::mem::take(&mut seen.longest_idle))
    }

    #[track_caller]
    fn assert_balanced(&self, members: usize) {
        let loads = self.loads();
        assert_eq!((loads.len(), self.running()), (members, KEYS), "{loads:?}");
        let most = (KEYS * 5).div_ceil(4 * members);
        assert!(loads.values().all(|&load| load <= most), "over {most}: {loads:?}");
    }
}

fn fleet(nodes: usize) -> (Cluster, Vec<Node>, Witness) {
    let cluster = builder(&format!("complete:{nodes}")).voters(["n0", "n1", "n2"]).start().unwrap();
    (cluster.clone(), cluster.nodes(), Witness::default())
}

async fn settled_fleet(members: usize) -> (Cluster, Vec<Node>, Witness) {
    let (cluster, nodes, witness) = fleet(members);
    nodes.iter().for_each(|node| drop(witness.join(node, tenants())));
    sleep(SETTLED).await;
    witness.assert_balanced(members);
    witness.moves();
    (cluster, nodes, witness)
}

#[tokio::test(start_paused = true)]
async fn a_growing_fleet_stays_balanced_and_a_new_member_moves_at_most_twice_its_share() {
    let (_cluster, nodes, witness) = fleet(10);
    for (members, node) in (1..).zip(&nodes) {
        witness.join(node, tenants());
        sleep(SETTLED).await;
        witness.assert_balanced(members);
        let ((moved, idle), loads) = (witness.moves(), witness.loads());
        let (own, most) = (loads[node.name()], loads.values().max().unwrap());
        println!("{members} members: at most {most} each; {moved} moved, {own} to the new one");
        assert!(moved <= 2 * own.min(KEYS / members) && idle <= MOMENT);
    }
    sleep(60 * LEASE).await;
    assert_eq!(witness.moves().0, 0);
}

/// The voters are among the members, and one of them is the arbiter.
#[tokio::test(start_paused = true)]
async fn a_clean_stop_leaves_no_key_idle_for_over_100_ms() {
    let mut longest = Duration::ZERO;
    for members in 3..=10 {
        for leaver in (0..members).take(4) {
            let (_cluster, nodes, witness) = settled_fleet(members).await;
            nodes[leaver].shutdown().await;
            sleep(Duration::from_millis(100)).await;
            assert_eq!(witness.running(), KEYS, "without n{leaver} of {members}");
            sleep(SETTLED).await;
            witness.assert_balanced(members - 1);
            longest = longest.max(witness.moves().1);
        }
    }
    println!("the longest that a key was idle: {longest:?}");
    assert!(longest <= Duration::from_millis(100));
}

#[tokio::test(start_paused = true)]
async fn the_keys_of_a_member_that_fails_run_elsewhere_within_a_lease_and_a_half() {
    for (victim, fault) in
        ["n0", "n1", "n4"].into_iter().flat_map(|victim| (0..3).map(move |fault| (victim, fault)))
    {
        let (cluster, _, witness) = settled_fleet(5).await;
        match fault {
            0 => cluster.crash(victim).await.unwrap(),
            1 => cluster.pause(victim).unwrap(),
            _ => cluster.partition([victim]).unwrap(),
        }
        sleep(LEASE * 3 / 2).await;
        assert_eq!(witness.running(), KEYS, "{victim}, fault {fault}");
        assert!(!witness.loads().contains_key(victim));

        cluster.heal();
        cluster.resume(victim).unwrap();
        if fault == 0 {
            witness.join(&cluster.restart(victim).await.unwrap(), tenants());
        }
        sleep(SETTLED + 2 * LEASE).await;
        witness.assert_balanced(5);
    }
}

#[tokio::test(start_paused = true)]
async fn during_a_rolling_deploy_only_the_keys_of_the_node_that_stops_move() {
    let (cluster, nodes, witness) = settled_fleet(5).await;
    for (step, node) in nodes.iter().chain(&nodes).enumerate() {
        // The second deploy follows soon after the first.
        if step == nodes.len() {
            sleep(SETTLED).await;
            witness.moves();
        }
        let own = witness.loads()[node.name()];
        node.shutdown().await;
        sleep(LEASE).await;
        witness.join(&cluster.restart(node.name()).await.unwrap(), tenants());
        sleep(2 * LEASE).await;
        assert_eq!((witness.moves().0, witness.running()), (own, KEYS), "{}", node.name());
    }
    sleep(SETTLED).await;
    witness.assert_balanced(5);
}

#[tokio::test(start_paused = true)]
async fn keys_can_be_added_and_removed() {
    let ((_cluster, nodes, witness), keys) = (fleet(3), KeySet::new());
    nodes.iter().for_each(|node| drop(witness.join(node, keys.clone())));
    sleep(LEASE).await;
    let mut watch = nodes[0].watch_keys("tenants/").await.unwrap();
    keys.replace(["a", "b", "c", "d"]);
    sleep(MOMENT).await;
    assert_eq!((witness.running(), witness.moves().0), (4, 4));

    assert!(keys.remove("a") && keys.insert("e") && !keys.insert("e"));
    sleep(MOMENT).await;
    assert_eq!((witness.running(), witness.moves().0), (4, 1));
    let held = watch.next().await.unwrap();
    assert!(
        held.iter()
            .map(|held| held.key())
            .eq(["b", "c", "d", "e"].map(|key| format!("tenants/{key}")))
    );
}

#[tokio::test(start_paused = true)]
async fn every_key_runs_and_stays_put_while_the_nodes_have_different_sets() {
    let (_cluster, nodes, witness) = fleet(4);
    for (node, keys) in nodes.iter().zip([0..50, 20..120, 40..200, 0..200]) {
        witness.join(node, keys.map(|number| format!("tenant-{number}")).into());
    }
    sleep(2 * LEASE).await;
    assert_eq!(witness.running(), KEYS);
    sleep(SETTLED).await;
    assert!(witness.moves().1 <= MOMENT);
    sleep(60 * LEASE).await;
    assert_eq!((witness.running(), witness.moves().0), (KEYS, 0));
}

#[tokio::test(start_paused = true)]
async fn cancelling_hands_the_keys_over_and_a_shutdown_ends_the_call() {
    let (_cluster, nodes, witness) = fleet(3);
    let [first, second] = [0, 1].map(|node| witness.join(&nodes[node], tenants()));
    sleep(SETTLED).await;
    first.abort();
    sleep(MOMENT).await;
    assert_eq!(witness.loads(), [("n1".into(), KEYS)].into());

    within(MOMENT, nodes[1].shutdown()).await;
    assert_eq!((second.await.unwrap().unwrap_err(), witness.running()), (Error::Stopped, 0));
}

#[tokio::test(start_paused = true)]
async fn work_that_finishes_keeps_its_key_and_work_that_panics_is_begun_again_while_the_rest_runs_on()
 {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _recording = ::metrics::set_default_local_recorder(&recorder);
    let (_cluster, [a, b, _]) = start(trio().advertise("a", "10.0.0.1"));
    let (keys, runs) = (KeySet::from(["once"]), Arc::new(Mutex::new(0)));
    let (set, counter) = (keys.clone(), runs.clone());
    let work = move |key: String, _| {
        *counter.lock().unwrap() += 1;
        async move { assert_eq!(key, "once") }
    };
    let call = tokio::spawn(async move { a.distribute("jobs", set, work).await });
    sleep(20 * LEASE).await;
    let watch = b.watch_keys("jobs/").await.unwrap();
    assert_eq!(watch.current().get("jobs/once").unwrap().value(), "10.0.0.1");
    assert_eq!(*runs.lock().unwrap(), 1);

    keys.insert("fails");
    // It runs at once, and after 0.1, 0.3, 0.7, 1.5, 3.1 and 6.3 s.
    sleep(10 * LEASE).await;
    assert_eq!((*runs.lock().unwrap(), watch.current().len()), (1 + 7, 2));
    let counted = r#"hustings_work_panics_total{node="a",group="jobs"} 7"#;
    assert!(recorder.handle().render().contains(counted) && !call.is_finished());
    keys.remove("fails");
    sleep(MOMENT).await;
    assert_eq!(watch.current().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn keys_that_cannot_be_taken_are_counted_and_passed_over_until_they_can() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _recording = ::metrics::set_default_local_recorder(&recorder);
    let passed_over = |count| {
        let series =
            format!("hustings_keys_passed_over{{node=\"n0\",group=\"tenants\"}} {count}\n");
        assert!(recorder.handle().render().contains(&series), "{series}");
    };
    let (cluster, witness) = (builder("path:2").fake_store().start().unwrap(), Witness::default());
    let (node, keys) = (cluster.node("n0").unwrap(), tenants());
    // That leaves room for 150 keys, beside the one that says that the node takes part.
    let own = node.acquire_all((151..10_000).map(|key| key.to_string())).await.unwrap();
    keys.insert("k".repeat(2000));
    witness.join(&node, keys);
    sleep(3 * LEASE).await;
    assert_eq!(witness.running(), 150);
    passed_over(51);
    drop(own);
    sleep(2 * LEASE).await;
    assert_eq!(witness.running(), KEYS);
    passed_over(1);
}

#[tokio::test(start_paused = true)]
async fn nodes_that_keep_coming_and_going_delay_nobody_elses_share() {
    // How long each stays, how many there are, and whether they have new names each time.
    for (stay, flappers, renamed) in
        [(2, 1, false), (2, 1, true), (7, 1, true), (6, 2, false), (6, 2, true)]
    {
        let (cluster, nodes, witness) = fleet(4);
        witness.join(&nodes[0], tenants());
        for flapper in 0..flappers {
            let (cluster, witness) = (cluster.clone(), witness.clone());
            tokio::spawn(async move {
                sleep(flapper * stay * LEASE / 2).await;
                for life in 0.. {
                    let name = format!("f{flapper}-{}", if renamed { life } else { 0 });
                    let node = cluster
                        .node(&name)
                        .or_else(|_| cluster.add_node(&name, ["n0", "n1", "n2"]));
                    let share = witness.join(&node.unwrap(), tenants());
                    sleep(stay * LEASE).await;
                    share.abort();
                    sleep(LEASE / 10).await;
                }
            });
        }
        sleep(4 * SETTLED).await;
        nodes[1..].iter().for_each(|node| drop(witness.join(node, tenants())));
        // A node that had settled and has then left may be one step of a deploy.
        sleep(if stay > 5 { 2 * SETTLED } else { SETTLED } + LEASE / 4).await;
        let loads = witness.loads();
        let is_fair = |node: &Node| {
            loads.get(node.name()).is_some_and(|it| (KEYS / 10..=KEYS * 2 / 5).contains(it))
        };
        assert!(nodes.iter().all(is_fair), "{stay}, {flappers}, {renamed}: {loads:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_time_to_settle_is_five_leases_or_30_s_unless_it_is_set() {
    let long = || trio().lease(30 * LEASE);
    for (builder, seconds) in [(trio(), 5), (long(), 30), (long().settle_time(2 * LEASE), 2)] {
        let ((_cluster, [a, b, _]), witness) = (start(builder), Witness::default());
        witness.join(&a, tenants());
        sleep(60 * LEASE).await;
        witness.join(&b, tenants());
        sleep(seconds * LEASE - 4 * MOMENT).await;
        assert_eq!(witness.loads(), [("a".into(), KEYS)].into());
        sleep(8 * MOMENT).await;
        witness.assert_balanced(2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_whose_keys_could_be_anothers_is_refused() {
    let (_cluster, [a, _, _]) = start(trio());
    let refused = a.distribute("a/b", ["x"], |_, _| pending()).await.unwrap_err();
    assert!(matches!(refused, Error::BadGroup { .. }), "{refused}");
}
