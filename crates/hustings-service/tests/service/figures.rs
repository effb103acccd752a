//! What reaches a `metrics` recorder.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use metrics::{
    Counter, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, Recorder, SharedString, Unit,
};
use tokio::time::sleep;

use super::*;

/// Figures by name and node.
type Table<T> = Mutex<BTreeMap<(String, String), Arc<T>>>;

#[derive(Default)]
struct Book {
    described: Mutex<BTreeSet<String>>,
    numbers: Table<AtomicU64>,
    series: Table<Series>,
}

#[derive(Default)]
struct Series(Mutex<Vec<f64>>);

impl HistogramFn for Series {
    fn record(&self, value: f64) {
        self.0.lock().unwrap().push(value);
    }
}

fn register<T: Default>(table: &Table<T>, key: &Key) -> Arc<T> {
    let node = key.labels().find(|label| label.key() == "node").unwrap().value();
    table.lock().unwrap().entry((key.name().into(), node.into())).or_default().clone()
}

fn find<T>(table: &Table<T>, name: &str, node: &str) -> Arc<T> {
    table.lock().unwrap()[&(format!("hustings_{name}"), node.into())].clone()
}

impl Recorder for Book {
    fn describe_counter(&self, name: KeyName, _: Option<Unit>, _: SharedString) {
        self.described.lock().unwrap().insert(name.as_str().into());
    }

    fn describe_gauge(&self, name: KeyName, unit: Option<Unit>, meaning: SharedString) {
        self.describe_counter(name, unit, meaning);
    }

    fn describe_histogram(&self, name: KeyName, unit: Option<Unit>, meaning: SharedString) {
        self.describe_counter(name, unit, meaning);
    }

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(register(&self.numbers, key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(register(&self.numbers, key))
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::from_arc(register(&self.series, key))
    }
}

impl Book {
    fn start(builder: ClusterBuilder) -> (Self, Cluster, [Node; 3]) {
        let book = Self::default();
        let (cluster, nodes) = metrics::with_local_recorder(&book, || start(builder));
        (book, cluster, nodes)
    }

    fn totals(&self, name: &str) -> [u64; 3] {
        ["a", "b", "c"].map(|node| find(&self.numbers, name, node).load(SeqCst))
    }

    fn levels(&self, name: &str) -> [f64; 3] {
        self.totals(name).map(f64::from_bits)
    }

    fn series(&self, name: &str, node: &str) -> Vec<f64> {
        find(&self.series, name, node).0.lock().unwrap().clone()
    }
}

#[tokio::test(start_paused = true)]
async fn the_figures_follow_the_leadership() {
    let (book, cluster, [a, b, _]) = Book::start(trio());
    let first = lead(&a).await;
    sleep(LEASE + LEASE / 8).await;
    assert_eq!(book.levels("is_leader"), [1.0, 0.0, 0.0]);
    assert_eq!(book.levels("token"), [first.token() as f64; 3]);
    assert_eq!(book.levels("links_up"), [2.0; 3]);
    // Four a lease, over links that take no time.
    assert_eq!(book.series("renewal_seconds", "a"), [0.0; 4]);
    assert_eq!(book.series("renewal_seconds", "b"), [0.0; 0]);

    cluster.crash("a").await.unwrap();
    let second = lead(&b).await;
    sleep(MOMENT).await;
    assert_eq!(book.levels("is_leader"), [0.0, 1.0, 0.0]);
    assert_eq!(book.levels("token"), [0.0, second.token() as f64, second.token() as f64]);
    assert_eq!(book.levels("links_up"), [0.0, 1.0, 1.0]);
    assert_eq!(book.totals("leader_changes_total"), [1, 2, 2]);
    assert_eq!(book.totals("leases_expired_total"), [0; 3]);

    cluster.crash("c").await.unwrap();
    sleep(2 * LEASE).await;
    assert_eq!(book.levels("is_leader"), [0.0; 3]);
    assert_eq!(book.totals("leases_expired_total"), [0, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_a_lock_is_timed_however_it_ends() {
    let (book, _cluster, [a, b, _]) = Book::start(trio().resource("printer", ["a", "b"]));
    let guard = a.lock(["printer"]).await.unwrap();
    b.lock_timeout(["printer"], 2 * LEASE).await.unwrap_err();
    let release = async {
        sleep(3 * LEASE).await;
        assert_eq!(book.levels("lock_waiters"), [0.0, 1.0, 0.0]);
        drop(guard);
    };
    let (granted, ()) = tokio::join!(b.lock(["printer"]), release);
    drop(granted.unwrap());
    assert_eq!(book.levels("lock_waiters"), [0.0; 3]);
    assert_eq!(book.series("lock_wait_seconds", "b"), [2.0, 3.0]);
}

#[tokio::test(start_paused = true)]
async fn each_figure_is_described_and_in_the_manual() {
    let (book, ..) = Book::start(trio());
    let (numbers, series) = (book.numbers.into_inner().unwrap(), book.series.into_inner().unwrap());
    let names: BTreeSet<_> =
        numbers.into_keys().chain(series.into_keys()).map(|(name, _)| name).collect();
    assert_eq!(names, book.described.into_inner().unwrap());

    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/operations.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let listed = manual.lines().filter(|line| line.starts_with("| `hustings_"));
    assert_eq!(names, listed.map(|line| line.split('`').nth(1).unwrap().into()).collect());
}
