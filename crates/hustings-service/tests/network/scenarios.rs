//! What networks and operators do to a cluster.

use std::io::ErrorKind;
use std::sync::mpsc;
use std::{future, thread};

use tokio::sync::{oneshot, watch};

use super::*;

/// `a` leads. `c`, which it returns the settings of, dials `a` and `b` through these two relays.
async fn behind_relays(site: &Site) -> ([Node; 2], Leadership, [Relay; 2], NodeBuilder) {
    let a = start(site.node("a", &[]).lease(STEADY)).await;
    let b = start(site.node("b", &[&a])).await;
    let (to_a, to_b) = (Relay::to(address(&a)), Relay::to(address(&b)));
    let c = site.node("c", &[]).peer("a", to_a.address()).peer("b", to_b.address());
    let lease = lead(&a).await;
    ([a, b], lease, [to_a, to_b], c)
}

#[tokio::test]
async fn a_follower_restarts_while_the_leader_holds_its_dead_connection() {
    let site = Site::founded().await;
    let ([a, _b], lease, [to_a, _to_b], settings) = behind_relays(&site).await;
    let c = start(settings.clone()).await;
    linked(&a, &["b", "c"]).await;
    to_a.strand();
    c.shutdown().await;
    assert!(a.snapshot().neighbours().any(|name| name == "c"));

    let c = start(settings).await;
    linked(&c, &["a", "b"]).await;
    follows(&c, "a", &lease).await;
    assert!(lease.is_valid());
}

#[tokio::test]
async fn three_nodes_become_a_chain_and_the_leader_stays() {
    let site = Site::founded().await;
    let ([_a, _b], lease, [to_a, _to_b], c) = behind_relays(&site).await;
    let c = start(c.priority(1)).await;
    linked(&c, &["a", "b"]).await;
    to_a.set(Flow::Silent);
    let settled = async {
        linked(&c, &["b"]).await;
        stays(&lease).await;
        follows(&c, "a", &lease).await;
    };
    tokio::select! {
        rival = c.campaign() => panic!("the far end of the chain got {rival:?}"),
        () = settled => {}
    }
}

#[tokio::test]
async fn a_node_that_sends_but_cannot_receive_disturbs_nobody() {
    let site = Site::founded().await;
    let ([_a, b], lease, relays, c) = behind_relays(&site).await;
    let c = start(c.priority(1)).await;
    linked(&c, &["a", "b"]).await;
    relays.iter().for_each(|relay| relay.set(Flow::ToTarget));
    tokio::select! {
        rival = c.campaign() => panic!("the deaf node got {rival:?}"),
        _ = async { tokio::join!(linked(&c, &[]), stays(&lease)) } => {}
    }
    follows(&b, "a", &lease).await;

    relays.iter().for_each(|relay| relay.set(Flow::Both));
    follows(&c, "a", &lease).await;
}

#[tokio::test]
async fn two_nodes_with_one_name_never_both_lead_and_the_clash_is_reported() {
    let site = Site::new();
    let c = start(site.node("c", &[]).lease(STEADY)).await;
    let b = start(site.node("b", &[&c]).lease(STEADY)).await;
    let a = start(site.node("a", &[&b, &c]).lease(STEADY)).await;
    linked(&a, &["b", "c"]).await;
    let lease = lead(&a).await;

    let twin = start(site.node("a", &[&b, &c]).data_dir(site.path("twin")).priority(1)).await;
    tokio::select! {
        rival = twin.campaign() => panic!("the namesake got {rival:?}"),
        () = complains(&twin, r#"two running nodes have the name "a""#) => {}
    }
    assert!(lease.is_valid());
    assert_eq!(twin.snapshot().neighbours().count(), 0);
}

#[tokio::test]
async fn a_peer_whose_name_resolves_late_and_then_elsewhere_joins_unaided() {
    let site = Site::founded().await;
    let b = start(site.node("b", &[])).await;
    let (b_address, (c_address, record)) = (address(&b), watch::channel(None));
    let a = site.node("a", &[]).peer("b", "b.invalid:1").peer("c", "c.invalid:1");
    let a = a.lease(STEADY).resolver(move |host| {
        let found = if host == "b.invalid:1" { Some(b_address) } else { *record.borrow() };
        future::ready(found.map(|found| vec![found]).ok_or(ErrorKind::NotFound.into()))
    });
    let a = start(a).await;
    let lease = lead(&a).await;
    complains(&a, "c.invalid:1: the name does not resolve").await;

    for _ in 0..2 {
        let c = start(site.node("c", &[])).await;
        c_address.send_replace(Some(address(&c)));
        follows(&c, "a", &lease).await;
        until(&a, "no error is left", |seen| seen.link_errors().count() == 0).await;
        c_address.send_replace(None);
        c.shutdown().await;
    }
    assert!(lease.is_valid());
}

/// The follower has a thread of its own, which blocks. The kernel keeps its sockets open.
#[tokio::test]
async fn a_frozen_follower_with_open_links_costs_the_leader_nothing() {
    let site = Site::founded().await;
    let ([a, _b], lease, _relays, c) = behind_relays(&site).await;
    let (started, node) = oneshot::channel();
    let (freeze, frozen) = oneshot::channel::<()>();
    let (thaw, thawed) = mpsc::channel::<()>();
    let (_finish, finished) = oneshot::channel::<()>();
    thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            started.send(start(c).await).unwrap();
            let _ = frozen.await;
            let _ = thawed.recv();
            let _ = finished.await;
        });
    });
    let c = node.await.unwrap();
    linked(&a, &["b", "c"]).await;
    follows(&c, "a", &lease).await;

    drop(freeze);
    stays(&lease).await;
    until(&a, "c is left out", |seen| seen.reachable().eq(["a", "b"])).await;
    drop(thaw);
    until(&a, "c is back", |seen| seen.reachable().count() == 3).await;
    assert!(lease.is_valid());
}
