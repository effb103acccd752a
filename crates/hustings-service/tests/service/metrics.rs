//! What the Prometheus exporter shows.

use std::collections::BTreeSet;

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tokio::time::sleep;

use super::*;

struct Exporter(PrometheusHandle);

impl Exporter {
    fn start(builder: ClusterBuilder) -> (Self, Cluster, [Node; 3]) {
        let recorder = PrometheusBuilder::new().build_recorder();
        let (cluster, nodes) = ::metrics::with_local_recorder(&recorder, || start(builder));
        (Self(recorder.handle()), cluster, nodes)
    }

    /// The values of `a`, `b` and `c`.
    fn read(&self, name: &str) -> [f64; 3] {
        let page = self.0.render();
        ["a", "b", "c"].map(|node| {
            let series = format!("hustings_{name}{{node=\"{node}\"}} ");
            let value = page.lines().find_map(|line| line.strip_prefix(&series));
            value.unwrap_or_else(|| panic!("no {series} in {page}")).parse().unwrap()
        })
    }
}

#[tokio::test(start_paused = true)]
async fn the_metrics_follow_the_leadership() {
    let (exporter, cluster, [a, b, _]) = Exporter::start(trio());
    let first = lead(&a).await;
    sleep(LEASE + LEASE / 8).await;
    assert_eq!(exporter.read("is_leader"), [1.0, 0.0, 0.0]);
    assert_eq!(exporter.read("token"), [first.token() as f64; 3]);
    assert_eq!(exporter.read("links_up"), [2.0; 3]);
    // Four a lease, over links that take no time.
    assert_eq!(exporter.read("renewal_seconds_count"), [4.0, 0.0, 0.0]);
    assert_eq!(exporter.read("renewal_seconds_sum"), [0.0; 3]);

    cluster.crash("a").await.unwrap();
    let second = lead(&b).await;
    sleep(MOMENT).await;
    assert_eq!(exporter.read("is_leader"), [0.0, 1.0, 0.0]);
    assert_eq!(exporter.read("token"), [0.0, second.token() as f64, second.token() as f64]);
    assert_eq!(exporter.read("links_up"), [0.0, 1.0, 1.0]);
    assert_eq!(exporter.read("leader_changes_total"), [1.0, 2.0, 2.0]);
    assert_eq!(exporter.read("leases_expired_total"), [0.0; 3]);

    cluster.crash("c").await.unwrap();
    sleep(2 * LEASE).await;
    assert_eq!(exporter.read("is_leader"), [0.0; 3]);
    assert_eq!(exporter.read("leases_expired_total"), [0.0, 1.0, 0.0]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_a_lock_is_timed_however_it_ends() {
    let (exporter, _cluster, [a, b, _]) = Exporter::start(trio().resource("printer", ["a", "b"]));
    let guard = a.lock(["printer"]).await.unwrap();
    b.lock_timeout(["printer"], 2 * LEASE).await.unwrap_err();
    let release = async {
        sleep(3 * LEASE).await;
        assert_eq!(exporter.read("lock_waiters"), [0.0, 1.0, 0.0]);
        drop(guard);
    };
    let (granted, ()) = tokio::join!(b.lock(["printer"]), release);
    drop(granted.unwrap());
    assert_eq!(exporter.read("lock_waiters"), [0.0; 3]);
    assert_eq!(exporter.read("lock_wait_seconds_count")[1], 2.0);
    assert_eq!(exporter.read("lock_wait_seconds_sum")[1], 5.0);
}

#[tokio::test(start_paused = true)]
async fn the_metrics_count_keys_held_awaited_and_lost() {
    let (exporter, cluster, [a, b, _]) = Exporter::start(trio().advertise("b", "its address"));
    let first = take(&a, "one").await;
    let _others = [take(&b, "two").await, take(&b, "three").await];
    let waiter = queue(&b, "one");
    sleep(3 * LEASE).await;
    assert_eq!(exporter.read("keys_held"), [1.0, 2.0, 0.0]);
    assert_eq!(exporter.read("key_waiters"), [0.0, 1.0, 0.0]);

    drop(first);
    let _third = waiter.await.unwrap();
    assert_eq!(exporter.read("keys_held"), [0.0, 3.0, 0.0]);
    assert_eq!(exporter.read("key_wait_seconds_count"), [1.0, 3.0, 0.0]);
    assert!((3.0..3.01).contains(&exporter.read("key_wait_seconds_sum")[1]));

    cluster.partition(["b"]).unwrap();
    sleep(LEASE).await;
    assert_eq!([exporter.read("keys_held"), exporter.read("key_waiters")], [[0.0; 3]; 2]);
    assert_eq!(exporter.read("keys_lost_total"), [0.0, 3.0, 0.0]);
}

#[tokio::test(start_paused = true)]
async fn each_metric_is_described_and_in_the_manual() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _recording = ::metrics::set_default_local_recorder(&recorder);
    let (_cluster, [a, _, _]) = start(trio());
    timeout(MOMENT, a.distribute("jobs", ["job"], |_, _| async {})).await.unwrap_err();
    let page = recorder.handle().render();
    let names = |start| -> BTreeSet<_> {
        page.lines().filter_map(|line| line.strip_prefix(start)?.split(' ').next()).collect()
    };
    assert_eq!(names("# TYPE "), names("# HELP "));

    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/operations.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let listed = manual.lines().filter(|line| line.starts_with("| `hustings_"));
    assert_eq!(names("# TYPE "), listed.map(|line| line.split('`').nth(1).unwrap()).collect());
}
