//! What etcd's own tools see of an election, and what they can do to it.

use hustings_service::Loss;

use super::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn etcdctl_names_each_leader_and_a_node_that_stops_leaves_no_lease() {
    let server = Server::start(1);
    let listener = server.ctl_in_background(&["elect", "--listen", CLUSTER]);
    // Even to listen, etcdctl takes a lease.
    eventually("etcdctl listens", || server.leases().len() == 1).await;
    let listeners = server.leases();
    let leases = || Vec::from_iter(server.leases().into_iter().filter(|id| *id != listeners[0]));
    let linked = |name| node(name, Etcd::new(server.urls()), ENDLESS).listen("127.0.0.1:0");
    let a = linked("a").start().await.unwrap();
    let b = linked("b").peer("a", a.local_addr().unwrap()).start().await.unwrap();

    let first = lead(&a).await;
    let second = challenge(&b);
    until(&b, "b follows", |seen| seen.token() == Some(first.token())).await;
    assert_eq!(server.token(CLUSTER), first.token());
    let lease: u64 = server.field(CLUSTER, "Lease").parse().unwrap();
    assert!(leases().contains(&format!("{lease:016x}")));
    let key = server.field(CLUSTER, "Key");
    assert!(key.starts_with(&format!("{CLUSTER}/{lease:x}-")), "{key}");
    listener.prints("a's key and name", |lines| lines.ends_with(&[&key, "a"]).then_some(()));

    // Only a revocation can end a lease of an hour in time.
    let token = first.token();
    first.resign().await;
    let second = second.await.unwrap();
    assert!(second.token() > token);
    listener.prints("b's name", |lines| lines.ends_with(&["b"]).then_some(()));

    drop(second);
    tokio::join!(a.shutdown(), b.shutdown());
    assert_eq!(leases(), [""; 0]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn nodes_without_links_take_turns_through_compactions() {
    let server = Server::start(1);
    let nodes = [alone("a", &server, ENDLESS).await, alone("b", &server, ENDLESS).await];
    let mut leader = lead(&nodes[0]).await;
    for turn in 1..=4 {
        let next = challenge(&nodes[turn % 2]);
        server.ctl(&["put", "elsewhere", "anything"]);
        server.ctl(&["compact", "--physical", &server.field(CLUSTER, "Revision")]);
        assert!(leader.is_valid() && !next.is_finished());

        let token = leader.token();
        leader.resign().await;
        leader = next.await.unwrap();
        assert!(leader.token() > token);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_node_and_etcdctl_wait_for_each_other() {
    let server = Server::start(1);
    let elected = |name| move |lines: &[&str]| lines.ends_with(&[name]).then_some(());
    let earlier = server.ctl_in_background(&["elect", CLUSTER, "earlier"]);
    earlier.prints("its election", elected("earlier"));
    let a = alone("a", &server, ENDLESS).await;
    assert!(timeout(Duration::from_secs(1), a.campaign()).await.is_err());

    drop(earlier);
    server.revoke_oldest(CLUSTER);
    let leadership = lead(&a).await;
    let later = server.ctl_in_background(&["elect", CLUSTER, "later"]);
    eventually("etcdctl stands in line", || server.field(CLUSTER, "Count") == "2").await;
    assert_eq!(server.field(CLUSTER, "Value"), "a");
    leadership.resign().await;
    later.prints("its election", elected("later"));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_lease_is_as_long_as_etcd_makes_it() {
    let server = Server::start(1);
    let (relay, url) = server.detour();
    relay.set(testbed::Flow::Silent);
    let a = node("a", Etcd::new([url]), Duration::from_millis(300)).start().await.unwrap();
    assert_eq!(a.snapshot().lease(), Duration::from_secs(1));
    relay.set(testbed::Flow::Both);
    // etcd's default minimum is 2 s. A busy machine may cost a term or two before that shows.
    let outlasts_what_was_asked = a.while_leader(async |lease| {
        eventually("more than 1 s remains", || lease.remaining() > Duration::from_secs(1)).await;
        assert!(lease.remaining() < Duration::from_secs(2));
    });
    soon("a leads", outlasts_what_was_asked).await.unwrap();
    assert_eq!(a.snapshot().lease(), Duration::from_secs(2));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn losing_the_key_or_the_lease_ends_the_term_at_the_next_renewal() {
    let server = Server::start(1);
    let a = alone("a", &server, STEADY).await;
    let delete = || server.ctl(&["del", "--prefix", CLUSTER]);
    let revoke = || server.revoke_oldest(CLUSTER);
    for damage in [&delete as &dyn Fn() -> String, &revoke] {
        let leadership = lead(&a).await;
        damage();
        let deadline = std::time::Instant::now() + leadership.remaining();
        assert_eq!(soon("the term ends", leadership.lost()).await, Loss::Expired);
        assert!(std::time::Instant::now() < deadline, "it only ran out");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_cluster_whose_name_begins_with_anothers_has_an_election_of_its_own() {
    let server = Server::start(1);
    let start =
        |name, cluster| node(name, Etcd::new(server.urls()), ENDLESS).cluster(cluster).start();
    let inner = start("inner", "shop/eu").await.unwrap();
    let (inner_term, _key) = (lead(&inner).await, take(&inner, "job").await);
    let (a, b) = (start("a", "shop").await.unwrap(), start("b", "shop").await.unwrap());
    let (first, second) = (lead(&a).await, challenge(&b));
    until(&b, "b follows a", |seen| seen.leader() == Some("a")).await;
    assert!(!second.is_finished());
    first.resign().await;
    assert!(second.await.unwrap().is_valid() && inner_term.is_valid());
    let error = start("c", "shop:keys").await.unwrap_err().to_string();
    assert!(error.contains("give a name without `:keys`"), "{error}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_compaction_at_the_revision_of_a_release_does_not_hide_it() {
    let server = Server::start(1);
    let a = alone("a", &server, ENDLESS).await;
    let (relay, url) = server.detour();
    let b = node("b", Etcd::new([url]), ENDLESS).start().await.unwrap();
    let guard = take(&a, "job").await;
    let queue = format!("{CLUSTER}:keys/k%2Fjob");
    relay.hold_up(server.field(&queue, "Key"));
    let waiter = tokio::spawn(async move { drop(take(&b, "job").await) });
    eventually("b asks to watch a's claim", || relay.is_holding_up()).await;
    guard.release().await;
    eventually("a's claim is gone", || server.field(&queue, "Count") == "1").await;
    server.ctl(&["compact", "--physical", &server.field(&queue, "Revision")]);
    relay.set(testbed::Flow::Both);
    waiter.await.unwrap();
}
