//! Named keys, watches and members.

use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use futures::future::{join_all, poll_immediate};
use hustings_service::{Error, KeyLimit, KeyWatch, Keys, Loss, MAX_KEY_BYTES, MAX_VALUE_BYTES};
use tokio::task::yield_now;
use tokio::time::{Instant, sleep};

use crate::*;

/// The voters `a`, `b` and `c`, and the nodes `x` and `y`.
fn five() -> ClusterBuilder {
    builder("complete:5").names(["a", "b", "c", "x", "y"]).voters(["a", "b", "c"])
}

fn holders(keys: &Keys) -> Vec<String> {
    keys.iter().map(|held| format!("{}={}", held.key(), held.holder())).collect()
}

async fn shows(watch: &mut KeyWatch, limit: Duration, expected: &[&str]) {
    let seen = timeout(limit, watch.wait_for(|keys| holders(keys) == expected)).await;
    assert!(matches!(seen, Ok(Ok(_))), "{:?} is not {expected:?}", watch.current());
}

#[tokio::test(start_paused = true)]
async fn waiters_are_served_in_order_with_rising_tokens() {
    let (_cluster, [a, b, c, x, y]) = start(five());
    for node in [&a, &b, &c, &y] {
        drop(take(node, "opens the session").await);
    }
    let mut guard = take(&x, "job").await;
    let mut waiters = Vec::new();
    for node in [&c, &x, &a, &y, &c, &b] {
        waiters.push(queue(node, "job"));
        sleep(MOMENT).await;
    }
    sleep(20 * LEASE).await;
    for waiter in waiters {
        assert!(guard.is_valid() && !waiter.is_finished());
        let lease = guard.clone();
        guard.release().await;
        assert!(lease.lost().await == Loss::Resigned && lease.remaining().is_zero());
        guard = within(MOMENT, waiter).await.unwrap();
        assert!(guard.token() > lease.token());
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_key_of_a_new_cluster_is_granted_at_once() {
    let (_cluster, [.., y]) = start::<5>(five());
    assert_eq!(within(MOMENT, y.acquire("job")).await.unwrap().token(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_node_holds_many_keys_and_freeing_one_leaves_the_others() {
    let (_cluster, [a, b, _]) = start(trio());
    let names: Vec<_> = (0..5000).map(|number| format!("tenant-{number}")).collect();
    let mut guards = join_all(names.iter().map(|name| take(&a, name))).await;
    let freed = guards.swap_remove(7);
    let lease = freed.clone();
    let lost = tokio::spawn(async move { lease.lost().await });
    sleep(MOMENT).await;
    freed.release().await;
    assert_eq!(within(MOMENT, lost).await.unwrap(), Loss::Resigned);
    assert_eq!(b.try_acquire("tenant-7").await.unwrap().key(), "tenant-7");
    assert_eq!(b.try_acquire("tenant-8").await.unwrap_err(), Error::Busy { by: "a".into() });
    assert_eq!(a.try_acquire("tenant-8").await.unwrap_err(), Error::Busy { by: "a".into() });
    assert!(guards.iter().all(|guard| guard.is_valid()));
}

#[tokio::test(start_paused = true)]
async fn idle_traffic_does_not_grow_with_the_keys() {
    let mut traffic = Vec::new();
    for keys in [1, 2000] {
        let (cluster, [a, _, _]) = start(trio());
        let _guards = join_all((0..keys).map(|key| a.acquire(format!("{key}")))).await;
        sleep(2 * LEASE + MOMENT).await;
        let before = cluster.traffic();
        sleep(10 * LEASE).await;
        traffic.push((cluster.traffic() - before).total());
    }
    assert_eq!(traffic[0], traffic[1]);
}

/// One of the voters is the arbiter, so this fails each in turn.
#[tokio::test(start_paused = true)]
async fn losing_the_arbiter_takes_no_key_from_its_holder() {
    for (voter, fault) in
        ["a", "b", "c"].into_iter().flat_map(|voter| (0..4).map(move |fault| (voter, fault)))
    {
        let (cluster, [.., x, y]) = start::<5>(five());
        let (guard, waiter) = (take(&x, "job").await, queue(&y, "job"));
        sleep(3 * LEASE).await;
        match fault {
            0 => cluster.crash(voter).await.unwrap(),
            1 => cluster.pause(voter).unwrap(),
            2 => cluster.partition([voter]).unwrap(),
            _ => cluster.node(voter).unwrap().shutdown().await,
        }
        let began = Instant::now();
        drop(take(&y, "another").await);
        assert!(began.elapsed() <= 2 * LEASE, "{voter}, fault {fault}: {:?}", began.elapsed());
        sleep(10 * LEASE).await;
        assert!(guard.is_valid() && !waiter.is_finished(), "{voter}, fault {fault}");

        let token = guard.token();
        drop(guard);
        assert!(within(MOMENT, waiter).await.unwrap().token() > token);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_holders_key_passes_on_within_a_lease_and_a_half() {
    let mut longest = Duration::ZERO;
    for holder in ["a", "b", "c", "x"] {
        for (fault, phase) in (0..3).flat_map(|fault| (0..10).map(move |phase| (fault, phase))) {
            let (cluster, [.., y]) = start::<5>(five());
            let old = take(&cluster.node(holder).unwrap(), "job").await;
            let waiter = queue(&y, "job");
            sleep(3 * LEASE + LEASE / 40 * phase + MOMENT).await;
            match fault {
                0 => cluster.crash(holder).await.unwrap(),
                1 => cluster.pause(holder).unwrap(),
                _ => cluster.partition([holder]).unwrap(),
            }
            let began = Instant::now();
            let new = within(10 * LEASE, waiter).await.unwrap();
            let took = began.elapsed();
            assert!(!old.is_valid() && new.token() > old.token());
            assert!(took <= LEASE * 3 / 2, "{holder}, fault {fault}, phase {phase}: {took:?}");
            longest = longest.max(took);
        }
    }
    println!("the longest hand-over took {longest:?}");
}

#[tokio::test(start_paused = true)]
async fn a_dead_waiter_delays_nobody_for_more_than_a_lease_and_a_half() {
    let (cluster, [a, _, _, x, y]) = start(five());
    let guard = take(&a, "job").await;
    let _doomed = tokio::spawn(async move { x.acquire("job").await });
    sleep(LEASE).await;
    let waiter = queue(&y, "job");
    sleep(LEASE).await;
    cluster.crash("x").await.unwrap();
    drop(guard);
    drop(within(LEASE * 3 / 2, waiter).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_call_cancelled_at_any_point_leaves_nothing_held() {
    for polled_to_the_end in [false, true] {
        let mut ever_granted = false;
        for turns in 0..30 {
            let (_cluster, [a, b, c]) = start(trio());
            drop((take(&a, "job").await, take(&b, "other").await, take(&c, "third").await));
            {
                let mut call = pin!(b.acquire("job"));
                for turn in 0..turns {
                    if (turn == 0 || polled_to_the_end) && poll_immediate(&mut call).await.is_some()
                    {
                        ever_granted = true;
                        break;
                    }
                    yield_now().await;
                }
            }
            drop(within(MOMENT, c.acquire("job")).await.unwrap());
        }
        assert_eq!(ever_granted, polled_to_the_end);
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_names_the_holder_or_the_missing_voters() {
    let (cluster, [a, _, _, x, _]) = start(five());
    let _guard = take(&a, "job").await;
    let began = Instant::now();
    let error = x.acquire_timeout("job", 3 * LEASE).await.unwrap_err();
    assert_eq!(error.to_string(), r#"no key "job" within 3s: `a` holds it"#);
    assert!(matches!(error, Error::KeyTimeout { holder: Some(holder), .. } if holder == "a"));
    assert!((3 * LEASE..3 * LEASE + MOMENT).contains(&began.elapsed()));
    let own = a.acquire_timeout("job", LEASE).await.unwrap_err().to_string();
    assert!(own.ends_with("another call on this node holds it"), "{own}");
    assert_eq!(x.watch_keys("").await.unwrap().current().get("job").unwrap().waiters(), 0);

    cluster.crash("b").await.and(cluster.crash("c").await).unwrap();
    sleep(2 * LEASE).await;
    for error in [x.acquire_timeout("free", LEASE).await, x.try_acquire("free").await] {
        let error = error.unwrap_err().to_string();
        assert!(error.contains("no majority") && error.contains("missing: b, c"), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn work_is_dropped_with_its_key_and_begun_again_under_a_higher_token() {
    let (cluster, [_, _, c]) = start(trio());
    let (tokens, request) = (Mutex::new(Vec::new()), c.key("job"));
    let job = request.while_held(|lease| {
        tokens.lock().unwrap().push(lease.token());
        sleep(5 * LEASE)
    });
    let outage = async {
        sleep(LEASE).await;
        cluster.partition(["c"]).unwrap();
        sleep(10 * LEASE).await;
        cluster.heal();
    };
    within(20 * LEASE, async { tokio::join!(job, outage) }).await.0.unwrap();
    let tokens = tokens.into_inner().unwrap();
    assert!(matches!(tokens[..], [first, second] if first < second), "{tokens:?}");
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_keeps_a_key_for_its_guard_until_the_grace_period_ends() {
    for holder in ["a", "b", "c"] {
        let (cluster, [.., y]) = start::<5>(five().grace(3 * LEASE));
        let node = cluster.node(holder).unwrap();
        let (old, waiter, began) = (take(&node, "job").await, queue(&y, "job"), Instant::now());
        let winding_down = async {
            assert_eq!(old.lost().await, Loss::Stopped);
            sleep(2 * LEASE).await;
            assert!(!old.remaining().is_zero() && !waiter.is_finished());
        };
        tokio::join!(node.shutdown(), winding_down);
        assert!((3 * LEASE..3 * LEASE + MOMENT).contains(&began.elapsed()));
        assert!(old.remaining().is_zero());
        drop(within(MOMENT, waiter).await.unwrap());
    }
}

#[tokio::test(start_paused = true)]
async fn tokens_rise_through_a_restart_of_every_node() {
    let (cluster, [a, _, _]) = start(trio());
    let old = take(&a, "job").await;
    for name in ["a", "b", "c"] {
        cluster.crash(name).await.unwrap();
    }
    assert_eq!(old.lost().await, Loss::Stopped);
    let [b, _] = [cluster.restart("b").await.unwrap(), cluster.restart("c").await.unwrap()];
    assert!(take(&b, "job").await.token() > old.token());
}

#[tokio::test(start_paused = true)]
async fn keys_work_over_many_hops() {
    let (cluster, nodes) = start::<9>(builder("ring:9").voters(["n3", "n4", "n5"]));
    let (guard, waiter) = (take(&nodes[0], "job").await, queue(&nodes[8], "job"));
    sleep(2 * LEASE).await;
    cluster.crash("n1").await.unwrap();
    sleep(5 * LEASE).await;
    assert!(guard.is_valid() && !waiter.is_finished());
    drop(guard);
    drop(within(LEASE, waiter).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_watch_follows_holder_token_value_and_waiters_under_its_prefix() {
    let (cluster, [a, _, _, x, y]) = start(five());
    let first = x.key("shards/1").value("here").acquire().await.unwrap();
    let _outside = take(&x, "shards").await;
    let mut watch = y.watch_keys("shards/").await.unwrap();
    let keys = watch.next().await.unwrap();
    let held = keys.get("shards/1").unwrap();
    assert_eq!((keys.len(), held.holder(), held.token()), (1, "x", first.token()));
    assert!(held.value() == "here" && held.waiters() == 0);

    let waiter = queue(&y, "shards/1");
    assert_eq!(within(MOMENT, watch.next()).await.unwrap().get("shards/1").unwrap().waiters(), 1);
    assert_eq!(keys.get("shards/1").unwrap().waiters(), 0, "a copy that was read stays as it was");

    // A new arbiter changes no key, so the reader hears nothing, and never sees the keys gone.
    let _second = take(&x, "shards/2").await;
    shows(&mut watch, MOMENT, &["shards/1=x", "shards/2=x"]).await;
    drop(a);
    for voter in ["a", "b", "c"] {
        cluster.restart(voter).await.unwrap();
        assert!(timeout(4 * LEASE, watch.wait_for(|keys| keys.len() != 2)).await.is_err());
    }
    drop(first);
    shows(&mut watch, MOMENT, &["shards/1=y", "shards/2=x"]).await;
    drop(waiter.await.unwrap());
    shows(&mut watch, MOMENT, &["shards/2=x"]).await;

    y.shutdown().await;
    assert!(watch.next().await.is_none());
}

#[tokio::test(start_paused = true)]
async fn members_come_with_their_values_and_go_when_they_stop_or_die() {
    let (cluster, [_, b, _, x, y]) =
        start(five().advertise("x", "10.0.0.1").advertise("y", "10.0.0.2"));
    let mut members = b.members().await.unwrap();
    assert!(members.current().get("b").unwrap().value().is_empty());
    shows(&mut members, MOMENT, &["b=b", "x=x", "y=y"]).await;
    assert_eq!(members.current().get("y").unwrap().value(), "10.0.0.2");
    assert!(b.watch_keys("").await.unwrap().current().is_empty(), "users' keys are apart");
    drop((take(&y, "m/x").await, take(&y, "x").await));

    x.shutdown().await;
    shows(&mut members, MOMENT, &["b=b", "y=y"]).await;
    cluster.partition(["y"]).unwrap();
    shows(&mut members, LEASE * 3 / 2, &["b=b"]).await;
    cluster.heal();
    cluster.restart("x").await.unwrap();
    shows(&mut members, 2 * LEASE, &["b=b", "x=x", "y=y"]).await;
}

#[tokio::test(start_paused = true)]
async fn neither_membership_nor_a_watch_keeps_a_cluster_running() {
    let node = trio().advertise("b", "b").start().unwrap().node("a").unwrap();
    let _members = node.members().await.unwrap();
    drop(node);
    sleep(MOMENT).await;
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[tokio::test(start_paused = true)]
async fn any_text_is_a_key_and_the_limits_are_refused_at_once() {
    let (_cluster, [a, b, _]) = start(trio());
    let longest = "é".repeat(MAX_KEY_BYTES / 2);
    let names = ["", "\0", "'; drop table--", "a", "a/b", &longest];
    let _guards = join_all(names.map(|name| take(&a, name))).await;
    assert!(b.watch_keys("").await.unwrap().current().iter().map(|held| held.key()).eq(names));

    let (too_long, began) = (Error::KeyTooLong { bytes: MAX_KEY_BYTES + 1 }, Instant::now());
    let key = longest.clone() + "x";
    assert_eq!(a.acquire(&key).await.unwrap_err(), too_long);
    assert_eq!(a.watch_keys(&key).await.unwrap_err(), too_long);
    let spread = a.distribute(&longest, ["k"], |_, _| async {});
    assert_eq!(spread.await.unwrap_err(), too_long);
    let (value, bytes) = (vec![0; MAX_VALUE_BYTES + 1], MAX_VALUE_BYTES + 1);
    let request = a.key("k").value(value.clone());
    assert_eq!(request.try_acquire().await.unwrap_err(), Error::ValueTooLong { bytes });
    assert_eq!(trio().advertise("a", value).start().unwrap_err(), Error::ValueTooLong { bytes });

    let watches = join_all((0..KeyLimit::WATCHES_PER_NODE).map(|_| b.watch_keys("none"))).await;
    assert!(watches.iter().all(Result::is_ok));
    assert_eq!(b.watch_keys("").await.unwrap_err(), Error::KeyLimit(KeyLimit::Watches));
    let _waiters = Vec::from_iter((0..KeyLimit::WAITERS).map(|_| queue(&b, "a")));
    sleep(MOMENT).await;
    assert_eq!(a.acquire("a").await.unwrap_err(), Error::KeyLimit(KeyLimit::Waiters));
    assert!(began.elapsed() < 2 * MOMENT);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn on_many_threads_one_holds_a_key_at_a_time_with_rising_tokens() {
    // The lease is long enough that no load on the machine can end it.
    let cluster = builder("ring:5").lease(60 * LEASE).start().unwrap();
    let latest = Arc::new(AtomicU64::new(0));
    let contenders = [cluster.nodes(), cluster.nodes()].concat().into_iter().map(|node| {
        let latest = latest.clone();
        tokio::spawn(async move {
            for _ in 0..200 {
                let guard = node.acquire("job").await.unwrap();
                assert!(latest.swap(guard.token(), SeqCst) < guard.token());
                yield_now().await;
                assert_eq!(latest.load(SeqCst), guard.token());
            }
        })
    });
    within(120 * LEASE, join_all(contenders)).await.into_iter().for_each(Result::unwrap);
    cluster.shutdown().await;
}
