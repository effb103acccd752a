//! `acquire_all`, and what is refused of it and of limits.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use futures::future::join_all;
use hustings_service::{Error, KeySet};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use tokio::time::sleep;

use crate::*;

async fn held(node: &Node) -> Vec<String> {
    sleep(MOMENT).await;
    let keys = node.watch_keys("").await.unwrap().current();
    (&keys).into_iter().map(|held| format!("{} {}", held.key(), held.holder())).collect()
}

#[tokio::test(start_paused = true)]
async fn calls_in_any_order_never_deadlock_or_overlap_though_nodes_are_cut_off_and_drained() {
    for seed in 0..20 {
        let builder = if seed % 2 == 0 { trio() } else { trio().fake_store() };
        let ((cluster, nodes), in_use) = (start::<3>(builder), Arc::new(Mutex::new(Vec::new())));
        let callers = nodes.iter().chain(&nodes).zip(0..).map(|(node, caller)| {
            let (node, in_use) = (node.clone(), in_use.clone());
            let mut dice = StdRng::seed_from_u64(seed * 10 + caller);
            tokio::spawn(async move {
                for _ in 0..20 {
                    let names = [(); 3].map(|()| *["p", "q", "r", "s"].choose(&mut dice).unwrap());
                    let guards = node.acquire_all(names).await.unwrap();
                    assert_eq!(guards.len(), BTreeSet::from(names).len());
                    for guard in &guards {
                        let mut in_use = in_use.lock().unwrap();
                        in_use.retain(|(_, lease): &(String, hustings_service::Lease)| {
                            lease.is_valid()
                        });
                        assert!(
                            guard.is_valid() && in_use.iter().all(|(key, _)| key != guard.key()),
                            "seed {seed}"
                        );
                        in_use.push((guard.key().into(), (*guard).clone()));
                    }
                    sleep(LEASE / dice.random_range(2..20)).await;
                }
            })
        });
        let callers = join_all(callers);
        for node in &nodes {
            sleep(LEASE).await;
            if cluster.cut_from_store(node.name()).is_err() {
                cluster.partition([node.name()]).unwrap();
            }
            sleep(2 * LEASE).await;
            cluster.heal();
            sleep(LEASE).await;
            within(LEASE, node.drain()).await.unwrap();
            node.undrain().await.unwrap();
        }
        let ends =
            timeout(100 * LEASE, callers).await.unwrap_or_else(|_| panic!("seed {seed} is stuck"));
        ends.into_iter().for_each(Result::unwrap);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_fails_or_is_cancelled_holds_nothing() {
    let (_cluster, [a, b, _]) = start(trio());
    let (_last, both) = (take(&b, "z").await, a.keys(["z", "y"]));
    assert_eq!(both.try_acquire().await.unwrap_err(), Error::Busy { by: "b".into() });
    assert_eq!(held(&a).await, ["z b"]);
    let late = both.acquire_timeout(LEASE).await.unwrap_err();
    assert_eq!(late.to_string(), r#"no key "z" within 1s: `b` holds it"#);
    assert_eq!(held(&a).await, ["z b"]);
    timeout(LEASE, both.acquire()).await.unwrap_err();
    assert_eq!(held(&a).await, ["z b"]);
}

#[tokio::test(start_paused = true)]
async fn guards_come_in_the_order_of_their_names_and_a_key_named_twice_counts_once() {
    let (_cluster, [a, _, _]) = start(trio());
    let guards = tokio::spawn(async move { a.acquire_all(["z", "a", "z", "m"]).await });
    let guards = guards.await.unwrap().unwrap();
    assert!(guards.iter().map(KeyGuard::key).eq(["z", "a", "m"]));
}

#[tokio::test(start_paused = true)]
async fn bad_requests_are_refused_at_once() {
    let (_cluster, [a, _, _]) = start(trio());
    assert_eq!(a.acquire_all([""; 0]).await.unwrap_err(), Error::NoKeys);
    assert_eq!(a.key("k").limit(0).acquire().await.unwrap_err(), Error::ZeroLimit);
    let too_many = a.key("k").limit(usize::MAX).acquire().await.unwrap_err().to_string();
    assert!(too_many.contains("at most 10000 holders"), "{too_many}");
    let too_long = a.acquire_all(["k", &"k".repeat(2000)]).await.unwrap_err();
    assert_eq!((too_long, held(&a).await), (Error::KeyTooLong { bytes: 2000 }, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_watch_shows_thousands_of_readers_with_the_longest_values_through_a_change_of_arbiter() {
    let (cluster, [a, b, c]) = start(trio());
    let reader = b.key("schema").shared().value(vec![0; 4096]);
    let guards = join_all((0..2000).map(|_| reader.acquire())).await;
    let mut tokens = Vec::from_iter(guards.iter().map(|guard| guard.as_ref().unwrap().token()));
    tokens.sort_unstable();
    let writer = queue(&c, "schema");
    cluster.crash(a.name()).await.unwrap();
    sleep(3 * LEASE).await;
    let keys = c.watch_keys("").await.unwrap().current();
    assert!(keys.holders("schema").map(|held| held.token()).eq(tokens.iter().copied()));
    assert_eq!((keys.len(), keys.get("schema").unwrap().waiters()), (2000, 1));
    drop(guards);
    assert!(within(LEASE, writer).await.unwrap().token() > tokens[1999]);
}

#[tokio::test(start_paused = true)]
async fn a_watch_is_a_stream_and_a_set_is_a_collection() {
    let (_cluster, [a, b, _]) = start(trio());
    let counts =
        tokio::spawn(b.watch_keys("").await.unwrap().map(|keys| keys.len()).collect::<Vec<_>>());
    sleep(MOMENT).await;
    let guard = take(&a, "job").await;
    sleep(MOMENT).await;
    drop(guard);
    sleep(MOMENT).await;
    b.shutdown().await;
    assert_eq!(counts.await.unwrap(), [0, 1, 0]);

    let set: KeySet = ["x", "y", "x"].into_iter().collect();
    assert!(set.len() == 2 && set.contains("x") && !set.contains("z") && !set.is_empty());
}
