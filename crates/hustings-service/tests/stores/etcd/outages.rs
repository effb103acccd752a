//! When etcd, or the way to it, fails.

use std::time::Instant;

use hustings_service::Lease;
use testbed::Flow;
use tokio::time::sleep;

use super::*;

/// `KILLS=30` makes it longer.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn with_default_settings_a_crash_of_etcds_own_leader_costs_no_term() {
    let mut server = Server::start(3);
    let a = Node::builder("a").etcd(Etcd::new(server.urls())).start().await.unwrap();
    let (leadership, mut least) = (lead(&a).await, Duration::MAX);
    for kill in 0..std::env::var("KILLS").map_or(3, |kills| kills.parse().unwrap()) {
        // Some come just before a renewal, which is the worst moment.
        sleep(Duration::from_millis(2400 - kill % 5 * 500)).await;
        let member = server.leader();
        server.kill(member);
        least = least.min(renewed(&leadership, a.snapshot().lease()).await);
        server.restart(member);
        renewed(&leadership, a.snapshot().lease()).await;
    }
    eprintln!("the least that remained of the lease was {least:.1?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_claim_that_arrives_after_its_release_is_released_again() {
    let server = Server::start(1);
    let [(first, first_url), (second, second_url)] = [server.detour(), server.detour()];
    second.set(Flow::Silent);
    let a = node("a", Etcd::new([first_url, second_url]), STEADY).start().await.unwrap();
    let kept = take(&a, "kept").await;
    first.set(Flow::Silent);
    second.set(Flow::Both);
    a.acquire_timeout("late", Duration::from_millis(500)).await.unwrap_err();
    renewed(&kept, STEADY).await;
    first.set(Flow::Both);
    sleep(Duration::from_millis(500)).await;
    drop(take(&alone("b", &server, STEADY).await, "late").await);
    assert!(kept.is_valid());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_leader_leaves_a_member_that_hangs() {
    let server = Server::start(1);
    let [(first, first_url), (second, second_url)] = [server.detour(), server.detour()];
    second.set(Flow::Silent);
    let a = node("a", Etcd::new([second_url, first_url]), STEADY).start().await.unwrap();
    let leadership = lead(&a).await;
    renewed(&leadership, STEADY).await;
    first.set(Flow::Silent);
    second.set(Flow::Both);
    renewed(&leadership, STEADY).await;
}

/// Waits for the grant of a renewal that was asked for after this call. Returns the least that
/// remained meanwhile.
async fn renewed(held: &Lease, length: Duration) -> Duration {
    // Of what etcd grants, a holder trusts (lease − margin) / (lease + margin).
    let (reach, mut least) = (Instant::now() + length * 19 / 21, length);
    eventually("the lease is renewed", || {
        assert!(held.is_valid());
        least = least.min(held.remaining());
        Instant::now() + held.remaining() > reach
    })
    .await;
    least
}
