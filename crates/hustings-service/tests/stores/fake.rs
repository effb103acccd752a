//! The fake store of a `Cluster`, on the paused clock.

use futures::future::join_all;
use hustings_service::{Cluster, Error, Loss, NodeBuilder};
use testbed::Relay;
use tokio::time::{Instant, sleep};

use super::host::Host;
use super::suite::{Grantor, conforms, take};
use super::*;

const LEASE: Duration = Duration::from_secs(1);

fn cluster() -> (Cluster, [Node; 3]) {
    let cluster = Cluster::builder(&"ring:3".parse().unwrap()).fake_store().start().unwrap();
    let nodes = ["n0", "n1", "n2"].map(|name| cluster.node(name).unwrap());
    (cluster, nodes)
}

impl Grantor for Cluster {
    const ERRORS: [&str; 2] = ["cut off", "it is down"];

    fn node(&self, _: &str) -> (NodeBuilder, Vec<Relay>) {
        unreachable!("a cluster makes its nodes itself")
    }

    /// All nodes have one lease, which is enough where time stands still while they work.
    async fn start(&self, name: &str, _: Duration) -> Host {
        Host::in_cluster(self, self.node(name).or_else(|_| self.add_node(name, [""; 0])).unwrap())
    }

    fn stop(&mut self) {
        self.stop_store().unwrap();
    }

    async fn restart(&mut self) {
        self.start_store().unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn the_fake_store_conforms() {
    let first = Cluster::builder(&"path:2".parse().unwrap()).names(["a4", "b4"]);
    let first = first.advertise("a4", "at a4").advertise("b4", "at b4");
    conforms(&mut first.lease(BRIEF).fake_store().start().unwrap()).await;
}

#[tokio::test(start_paused = true)]
async fn callers_share_their_round_trips_and_a_shutdown_takes_a_few_however_many_keys() {
    let (cluster, [a, b, _]) = cluster();
    let (trip, kept) = (LEASE / 100, take(&a, "kept").await);
    cluster.slow_store(trip).unwrap();
    let keys = Vec::from_iter((0..6400).map(|key| key.to_string()));
    let began = Instant::now();
    let guards = join_all(keys.iter().map(|key| take(&a, key))).await;
    // That is 100 batches, and renewals between them.
    assert!((100 * trip..=120 * trip).contains(&began.elapsed()), "{:?}", began.elapsed());
    assert!(kept.is_valid());

    let began = Instant::now();
    drop((guards, kept));
    a.shutdown().await;
    assert!(began.elapsed() <= 3 * trip, "{:?}", began.elapsed());
    assert!(join_all(keys.iter().map(|key| b.try_acquire(key))).await.iter().all(Result::is_ok));
}

#[tokio::test(start_paused = true)]
async fn calls_get_through_to_a_store_so_slow_that_a_renewal_is_always_under_way() {
    let (cluster, [a, b, _]) = cluster();
    cluster.slow_store(LEASE / 3).unwrap();
    soon("it is free", take(&a, "job").await.release()).await;
    assert!(done(&b, b.try_acquire("job")).await.is_valid());
}

fn with_long_leases() -> (Cluster, [Node; 2]) {
    let cluster = Cluster::builder(&"ring:3".parse().unwrap()).fake_store().lease(30 * LEASE);
    let cluster = cluster.start().unwrap();
    let nodes = ["n0", "n1"].map(|name| cluster.node(name).unwrap());
    (cluster, nodes)
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_waits_for_a_slow_store_and_hardly_for_one_that_is_out_of_reach() {
    let (cluster, [a, b]) = with_long_leases();
    for node in [&a, &b] {
        take(node, "job").await.release().await;
    }
    cluster.slow_store(3 * LEASE).unwrap();
    cluster.cut_from_store("n1").unwrap();
    sleep(LEASE / 10).await;
    let stops_in = async |node: &Node| {
        let began = Instant::now();
        node.shutdown().await;
        began.elapsed()
    };
    let (slow, cut_off) = tokio::join!(stops_in(&a), stops_in(&b));
    assert!(slow >= 3 * LEASE && cut_off <= 2 * LEASE, "{slow:?} and {cut_off:?}");
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_frees_its_keys_though_its_connection_has_just_broken() {
    let (cluster, [a, b]) = with_long_leases();
    let guard = take(&a, "job").await;
    let work = async {
        guard.lost().await;
        // The key is kept for the grace period, and not for the longer lease.
        assert_eq!(guard.remaining(), 10 * LEASE);
        cluster.cut_from_store("n0").unwrap();
        let heal = async {
            sleep(LEASE / 10).await;
            cluster.heal();
        };
        let retake = async {
            guard.release().await;
            b.try_acquire("job").await
        };
        assert!(tokio::join!(retake, heal).0.is_ok());
    };
    tokio::join!(a.shutdown(), work);
}

#[tokio::test(start_paused = true)]
async fn at_the_limit_members_fails_and_then_works_once_there_is_room() {
    let (cluster, [a, b, _]) = cluster();
    let _held = take(&b, "held").await;
    // A try that fails at first and then finds the key busy takes up no room afterwards.
    cluster.cut_from_store("n0").unwrap();
    let heal = async {
        sleep(LEASE / 4).await;
        cluster.heal();
    };
    assert!(matches!(tokio::join!(a.try_acquire("held"), heal).0, Err(Error::Busy { .. })));

    let keys = Vec::from_iter((0..10_000).map(|key| key.to_string()));
    let mut guards = join_all(keys.iter().map(|key| take(&a, key))).await;
    assert!(matches!(a.members().await, Err(Error::StoreLimit { limit: 10_000, .. })));
    guards.pop();
    assert!(done(&a, a.members()).await.current().get("n0").is_some());
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_added_takes_keys_and_can_be_made_a_voter() {
    let cluster = Cluster::in_process(&"ring:3".parse().unwrap()).unwrap();
    let node = cluster.add_node("late", ["n0", "n1"]).unwrap();
    let token = take(&node, "job").await.token();
    done(&node, node.add_voters(["late"])).await;
    cluster.crash("n2").await.unwrap();
    assert!(take(&node, "job").await.token() > token);
    assert!(matches!(cluster.add_node("late", ["n0"]), Err(Error::DuplicateName { .. })));
    assert!(matches!(cluster.add_node("next", ["n9"]), Err(Error::UnknownNode { .. })));
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn what_needs_links_is_refused_on_a_store_without_them() {
    let nowhere = testbed::Relay::unaimed();
    let store =
        hustings_service::Postgres::new(testbed::postgres::Server::url_at(nowhere.address()));
    let builder = Node::builder("alone").postgres(store);
    let node = builder.clone().start().await.unwrap();
    let errors = [
        node.broadcast("all").await.err(),
        node.gather("all").await.err(),
        builder.priority(1).start().await.err(),
    ];
    for (error, what) in errors.into_iter().zip(["a broadcast", "a gather", "a priority"]) {
        assert!(error.unwrap().to_string().starts_with(&format!("{what} needs links")));
    }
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
