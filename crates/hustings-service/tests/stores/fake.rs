//! The fake store of a `Cluster`, on the paused clock.

use hustings_service::{Cluster, Error, Loss};
use tokio::time::{Instant, sleep};

use super::suite::take;
use super::*;

const LEASE: Duration = Duration::from_secs(1);

fn cluster() -> (Cluster, [Node; 3]) {
    let cluster = Cluster::builder(&"ring:3".parse().unwrap()).fake_store().start().unwrap();
    let nodes = ["n0", "n1", "n2"].map(|name| cluster.node(name).unwrap());
    (cluster, nodes)
}

#[tokio::test(start_paused = true)]
async fn a_short_outage_costs_nothing_and_a_long_one_every_lease() {
    let (cluster, [a, b, _]) = cluster();
    let (term, guard) = (lead(&a).await, take(&a, "job").await);
    for phase in 0..20 {
        cluster.stop_store().unwrap();
        sleep(LEASE / 2).await;
        cluster.start_store().unwrap();
        sleep(LEASE + LEASE / 80 * phase).await;
        assert!(term.is_valid() && guard.is_valid());
    }
    cluster.stop_store().unwrap();
    let began = Instant::now();
    assert_eq!((term.lost().await, guard.lost().await), (Loss::Expired, Loss::Expired));
    assert!(began.elapsed() < LEASE);
    assert_eq!(trouble(&b, "").await, "the fake store: it is down");
    assert!(b.acquire_timeout("job", 5 * LEASE).await.is_err());
    assert_eq!(b.snapshot().leader(), None);

    cluster.start_store().unwrap();
    assert!(take(&b, "job").await.token() > guard.token());
    assert!(lead(&b).await.token() > term.token());
    until(&a, "the store is well", |seen| seen.store_error().is_none()).await;
}

#[tokio::test(start_paused = true)]
async fn a_paused_or_crashed_holder_is_succeeded_within_a_lease() {
    let (cluster, [a, b, c]) = cluster();
    let first = take(&a, "job").await;
    cluster.pause("n0").unwrap();
    let began = Instant::now();
    let second = take(&b, "job").await;
    assert!(!first.is_valid() && second.token() > first.token() && began.elapsed() <= LEASE);
    cluster.resume("n0").unwrap();
    cluster.crash("n1").await.unwrap();
    assert!(take(&c, "job").await.token() > second.token() && began.elapsed() <= 2 * LEASE);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_freed_in_an_outage_is_free_after_it() {
    let (cluster, [a, b, _]) = cluster();
    let (freed, kept) = (take(&a, "freed").await, take(&a, "kept").await);
    cluster.stop_store().unwrap();
    drop(freed);
    sleep(LEASE / 4).await;
    cluster.start_store().unwrap();
    drop(take(&b, "freed").await);
    assert!(kept.is_valid());
}

#[tokio::test(start_paused = true)]
async fn a_cluster_has_a_store_or_voters() {
    let builder = Cluster::builder(&"ring:3".parse().unwrap()).voters(["n0"]);
    assert_eq!(builder.clone().start().unwrap().stop_store(), Err(Error::NoStore));
    assert!(matches!(builder.fake_store().start(), Err(Error::StoreWithVoters { .. })));
}
