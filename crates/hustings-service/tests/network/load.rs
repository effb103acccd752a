//! Much traffic costs no term, and wedges nothing.

use std::time::Instant;

use hustings_service::{Bytes, MAX_PAYLOAD_BYTES};

use super::*;

/// The leader broadcasts flat out, and its only way to a majority is a link of 60 Mbit/s.
#[tokio::test]
async fn a_leader_that_floods_a_slow_link_is_slowed_and_keeps_its_term() {
    const BITS_PER_SECOND: u64 = 60_000_000;
    let site = Site::founded().await;
    let b = start(site.node("b", &[]).lease(STEADY)).await;
    let relay = Relay::to(address(&b));
    relay.throttle(BITS_PER_SECOND);
    let a = start(site.node("a", &[]).lease(STEADY).peer("b", relay.address())).await;
    let lease = lead(&a).await;
    follows(&b, "a", &lease).await;

    let (began, mut sent, mut heard) = (Instant::now(), 0, 0);
    let mut broadcasts = b.broadcasts();
    let sending = async {
        loop {
            a.broadcast(Bytes::from(vec![7; MAX_PAYLOAD_BYTES])).await.unwrap();
            sent += MAX_PAYLOAD_BYTES;
        }
    };
    let hearing = async {
        while let Some(broadcast) = broadcasts.next().await {
            heard += broadcast.payload().len();
        }
    };
    tokio::select! {
        () = sending => {}
        () = hearing => panic!("b has stopped"),
        () = async { stays(&lease).await; stays(&lease).await } => {}
    }
    println!("{:.0} Mbit/s", heard as f64 * 8e-6 / began.elapsed().as_secs_f64());
    assert!(heard > 0 && sent - heard < 2 << 20, "{sent} bytes were sent, and {heard} heard");
    assert_eq!(relay.connections(), 1);
}

#[tokio::test]
async fn one_lock_on_six_thousand_resources_is_served() {
    let site = Site::founded().await;
    let all: Vec<_> = (0..6000).map(|number| format!("tenant-{number}")).collect();
    let sharing =
        |node| all.iter().fold(node, |node: NodeBuilder, it| node.resource(it, ["a", "b"]));
    let a = start(sharing(site.node("a", &[]).lease(STEADY))).await;
    let b = start(sharing(site.node("b", &[&a]).lease(STEADY))).await;
    let lease = lead(&a).await;
    for node in [&b, &a, &b] {
        drop(soon("the lock is granted", node.lock(&all)).await.unwrap());
    }
    assert!(lease.is_valid());
}
