//! When etcd, or the way to it, fails.

use std::time::Instant;

use hustings_service::Loss;
use testbed::Flow;
use tokio::time::sleep_until;

use super::*;

/// Short enough to wait for. These tests pass even if a stall ends it early.
const BRIEF: Duration = Duration::from_secs(3);

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn stopping_etcd_ends_the_term_by_its_deadline_and_another_begins_on_its_return() {
    let mut server = Server::start(1);
    let a = alone("a", &server, BRIEF).await;
    let first = lead(&a).await;
    server.kill(0);
    sleep_until((Instant::now() + BRIEF).into()).await;
    assert!(!first.is_valid());
    assert_eq!(first.lost().await, Loss::Expired);
    assert!(trouble(&a).await.starts_with(&server.urls()[0]));

    let token = first.token();
    drop(first);
    let second = challenge(&a);
    server.restart(0);
    assert!(second.await.unwrap().token() > token);
    until(&a, "etcd is well", |seen| seen.etcd_error().is_none()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_leader_that_is_cut_off_stops_before_the_next_begins() {
    let server = Server::start(1);
    let (relay, url) = server.detour();
    let a = node("a", Etcd::new([url]), BRIEF).start().await.unwrap();
    let b = alone("b", &server, BRIEF).await;
    let first = lead(&a).await;
    relay.set(Flow::Silent);
    let second = lead(&b).await;
    assert!(!first.is_valid() && second.token() > first.token());
    assert!(trouble(&a).await.contains("no answer within"));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_leader_outlives_each_of_three_members() {
    let mut server = Server::start(3);
    let a = alone("a", &server, STEADY).await;
    let leadership = lead(&a).await;
    for member in 0..3 {
        server.kill(member);
        renewed(&leadership).await;
        server.restart(member);
    }
    assert_eq!(server.field(ELECTION, "CreateRevision"), leadership.token().to_string());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_leader_leaves_a_member_that_hangs() {
    let server = Server::start(1);
    let [(first, first_url), (second, second_url)] = [server.detour(), server.detour()];
    second.set(Flow::Silent);
    let a = node("a", Etcd::new([second_url, first_url]), STEADY).start().await.unwrap();
    let leadership = lead(&a).await;
    renewed(&leadership).await;
    first.set(Flow::Silent);
    second.set(Flow::Both);
    renewed(&leadership).await;
}

/// Waits for the grant of a renewal that was asked for after this call.
async fn renewed(leadership: &Leadership) {
    // Of what etcd grants, a leader trusts (lease − margin) / (lease + margin).
    let reach = Instant::now() + STEADY * 19 / 21;
    eventually("the lease is renewed", || {
        assert!(leadership.is_valid());
        Instant::now() + leadership.remaining() > reach
    })
    .await;
}
