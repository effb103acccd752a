//! Draining a node, and a leader's patience with a higher priority that does not last.

use std::collections::BTreeMap;
use std::future::pending;

use hustings_service::{Error, Loss};
use tokio::time::{Instant, sleep};

use super::*;

#[tokio::test(start_paused = true)]
async fn a_drain_waits_for_the_work_and_hands_over_to_the_node_named() {
    let (_cluster, [a, b, c]) = start(trio().priority("c", 9));
    let (old, key) = (lead(&a).await, a.acquire("report").await.unwrap());
    let (named, stronger) = (challenge(&b), challenge(&c));
    sleep(LEASE).await;
    let drained = tokio::spawn(async move { a.drain_to("b").await });
    assert_eq!(within(MOMENT, old.lost()).await, Loss::Drained);
    assert_eq!(within(MOMENT, key.lost()).await, Loss::Drained);
    sleep(3 * LEASE).await;
    assert!(!named.is_finished() && !key.remaining().is_zero());
    assert!(matches!(b.try_acquire("report").await, Err(Error::Busy { .. })));

    drop(old);
    let _new = within(MOMENT, named).await.unwrap();
    assert!(!drained.is_finished() && !stronger.is_finished());
    drop(key);
    within(MOMENT, drained).await.unwrap().unwrap();
    assert!(b.try_acquire("report").await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_drained_node_takes_nothing_until_that_is_undone_and_stays_a_member() {
    let (_cluster, [a, b, _]) = start(trio());
    let (held, mut members) = (b.acquire("report").await.unwrap(), a.members().await.unwrap());
    let waiter = tokio::spawn({
        let a = a.clone();
        async move { a.acquire("report").await }
    });
    sleep(LEASE).await;
    within(MOMENT, a.drain()).await.unwrap();
    let campaign = challenge(&a);
    drop(held);
    sleep(5 * LEASE).await;
    assert!(!waiter.is_finished() && !campaign.is_finished());
    assert_eq!(a.try_acquire("other").await.unwrap_err(), Error::Drained);
    assert!(a.snapshot().is_drained() && !a.snapshot().is_ready() && b.snapshot().is_ready());
    within(MOMENT, members.wait_for(|here| here.get("a").is_some())).await.unwrap();

    a.undrain().await.unwrap();
    assert!(within(MOMENT, waiter).await.unwrap().unwrap().is_valid());
    assert!(within(MOMENT, campaign).await.unwrap().is_valid());
}

#[tokio::test(start_paused = true)]
async fn work_that_outstays_its_grace_loses_its_lease_before_another_has_it() {
    let (_cluster, [a, b, _]) = start(trio().grace(2 * LEASE));
    let (old, key) = (lead(&a).await, a.acquire("report").await.unwrap());
    within(2 * LEASE + MOMENT, a.drain()).await.unwrap();
    assert_eq!((old.remaining(), key.remaining()), Default::default());
    assert!(within(MOMENT, b.acquire("report")).await.unwrap().token() > key.token());
}

#[tokio::test(start_paused = true)]
async fn distributed_work_leaves_a_drained_node_and_comes_back() {
    let (_cluster, nodes) = start::<3>(trio());
    for node in nodes.clone() {
        let keys = (0..30).map(|key| key.to_string()).collect::<Vec<_>>();
        tokio::spawn(async move { node.distribute("work", keys, |_, _| pending()).await.unwrap() });
    }
    let watch = nodes[1].watch_keys("work/").await.unwrap();
    let holders = || {
        let mut counts = BTreeMap::new();
        for key in watch.current().iter() {
            *counts.entry(key.holder().to_owned()).or_insert(0) += 1;
        }
        assert_eq!(counts.values().sum::<u32>(), 30);
        counts.into_keys().collect::<String>()
    };
    sleep(10 * LEASE).await;
    nodes[0].drain().await.unwrap();
    sleep(LEASE / 10).await;
    assert_eq!(holders(), "bc");
    nodes[0].undrain().await.unwrap();
    sleep(10 * LEASE).await;
    assert_eq!(holders(), "abc");
}

#[tokio::test(start_paused = true)]
async fn a_higher_priority_that_fails_at_once_waits_twice_as_long_each_time() {
    let (_cluster, [a, b, _]) = start(trio().priority("a", 1).preempt(true));
    let healthy = b.clone();
    tokio::spawn(async move { healthy.while_leader(|_| pending::<()>()).await });
    b.wait_for(|seen| seen.is_leader()).await.unwrap();
    for seconds in [0, 5, 10, 20, 40, 80, 160, 300, 300] {
        let asked = Instant::now();
        drop(a.campaign().await.unwrap());
        assert_eq!((asked.elapsed() + LEASE / 2).as_secs(), seconds);
        sleep(LEASE / 10).await;
    }
}
