//! What every grantor of leases must do.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures::future::join_all;
use hustings_service::{Error, KeyGuard, KeySet, Keys, Lease, Loss, NodeBuilder};
use testbed::{Flow, Relay};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::host::Host;
use super::*;

/// For nodes that must keep what they hold, though the server shares a busy machine.
pub(crate) const LONG: Duration = Duration::from_secs(30);

/// The voters, or a store.
pub(crate) trait Grantor {
    /// Whether it serves waiters in order, and counts them.
    const HAS_QUEUES: bool = true;
    /// Whether a node's status says when it is out of reach.
    const IS_STORE: bool = true;
    /// Part of what the status then says, of a node that is cut off and of an outage.
    const ERRORS: [&str; 2] = ["no answer within", "127.0.0.1"];

    /// The settings of a node, and the new relays through which alone it reaches this.
    fn node(&self, name: &str) -> (NodeBuilder, Vec<Relay>);

    async fn start(&self, name: &str, lease: Duration) -> Host {
        let (node, relays) = self.node(name);
        Host::start((node.cluster(CLUSTER).lease(lease).advertise(format!("at {name}")), relays))
            .await
    }

    /// Crashes it.
    fn stop(&mut self);
    /// Starts it again with its data.
    async fn restart(&mut self);
}

/// Some servers are slow to start, so all cases share one.
pub(crate) async fn conforms(grantor: &mut impl Grantor) {
    super::holders::conforms(grantor).await;
    run!(
        grantor:
        contenders_hold_a_key_in_turn_under_rising_tokens,
        a_busy_key_names_its_holder_and_a_waiter_that_leaves_delays_nobody,
        a_key_is_free_once_its_release_or_a_shutdown_has_returned,
        any_text_is_a_key_of_its_own,
        watchers_see_holders_tokens_values_and_members,
        waiters_are_served_in_order,
        a_shutdown_waits_for_the_guard_and_then_frees_the_key,
        work_is_spread_over_the_members,
        a_killed_holder_is_succeeded,
        a_frozen_holder_is_invalid_before_it_is_succeeded,
        a_cut_off_holder_stops_first_and_comes_back,
        leases_end_in_an_outage_and_tokens_rise_after_it
    );
}

pub(crate) async fn start(grantor: &impl Grantor, name: &str, lease: Duration) -> Host {
    grantor.start(name, lease).await
}

pub(crate) async fn take(node: &Node, key: &str) -> KeyGuard {
    done(node, node.acquire(key)).await
}

fn queue(node: &Node, key: &'static str) -> JoinHandle<KeyGuard> {
    let node = node.clone();
    tokio::spawn(async move { take(&node, key).await })
}

pub(crate) async fn sees(node: &Node, prefix: &str, condition: impl FnMut(&Keys) -> bool) -> Keys {
    done(node, done(node, node.watch_keys(prefix)).await.wait_for(condition)).await
}

pub(crate) async fn stop<const N: usize>(hosts: [Host; N]) {
    soon("they have stopped", join_all(hosts.iter().map(|host| host.shutdown()))).await;
}

/// Has `next` take the leadership and `key`, and checks each against its last lease as it comes.
async fn succeed(next: &Node, key: &str, old: &[Lease; 2]) -> (Leadership, KeyGuard) {
    let check = |token: u64, old: &Lease| {
        assert!(!old.is_valid() && old.remaining().is_zero(), "two holders");
        assert!(token > old.token(), "token {token} after {}", old.token());
    };
    let term = async { Some(lead(next).await).inspect(|term| check(term.token(), &old[0])) };
    let guard =
        async { Some(take(next, key).await).inspect(|guard| check(guard.token(), &old[1])) };
    let (term, guard) = tokio::join!(term, guard);
    (term.unwrap(), guard.unwrap())
}

async fn hold(node: &Node, key: &str) -> ((Leadership, KeyGuard), [Lease; 2]) {
    let (term, guard) = (lead(node).await, take(node, key).await);
    let leases = [Lease::clone(&term), Lease::clone(&guard)];
    ((term, guard), leases)
}

async fn contenders_hold_a_key_in_turn_under_rising_tokens(grantor: &impl Grantor) {
    let [a, b, c] = ["a1", "b1", "c1"].map(|name| start(grantor, name, LONG));
    let (hosts, last) = ([a.await, b.await, c.await], Mutex::new(None::<Lease>));
    // Two calls on one node contend as any others do.
    let turns = hosts.iter().chain(&hosts).map(async |node| {
        for _ in 0..5 {
            let guard = take(node, "turns").await;
            if let Some(last) = last.lock().unwrap().replace(Lease::clone(&guard)) {
                assert!(!last.is_valid() && last.token() < guard.token());
            }
            assert!(guard.token() < 1 << 53);
            sleep(Duration::from_millis(5)).await;
        }
    });
    join_all(turns).await;
    stop(hosts).await;
}

async fn a_busy_key_names_its_holder_and_a_waiter_that_leaves_delays_nobody(
    grantor: &impl Grantor,
) {
    let (a, b) = (start(grantor, "a2", LONG).await, start(grantor, "b_2", LONG).await);
    let guard = take(&b, "busy").await;
    let busy = soon("it is refused", a.try_acquire("busy")).await.unwrap_err();
    assert!(matches!(&busy, Error::Busy { by, .. } if by == "b_2"), "{busy}");
    a.acquire_timeout("busy", Duration::from_millis(300)).await.unwrap_err();
    guard.release().await;
    take(&b, "busy").await.release().await;
    for _ in 0..3 {
        done(&b, b.try_acquire("busy")).await.release().await;
    }
    stop([a, b]).await;
}

async fn a_key_is_free_once_its_release_or_a_shutdown_has_returned<G: Grantor>(grantor: &G) {
    let (a, b) = (start(grantor, "a12", LONG).await, start(grantor, "b12", LONG).await);
    for _ in 0..20 {
        done(&a, a.try_acquire("passed")).await.release().await;
        done(&b, b.try_acquire("passed")).await.release().await;
    }
    let keys = Vec::from_iter((0..100).map(|key| format!("many/{key}")));
    drop(join_all(keys.iter().map(|key| take(&a, key))).await);
    stop([a]).await;
    // A shutdown does not wait for the voters' answer.
    let retake = async |key: &String| {
        if G::IS_STORE { done(&b, b.try_acquire(key)).await } else { take(&b, key).await }
    };
    drop(join_all(keys.iter().map(retake)).await);
    stop([b]).await;
}

async fn any_text_is_a_key_of_its_own(grantor: &impl Grantor) {
    let (a, long) = (start(grantor, "a3", LONG).await, "é".repeat(512));
    let mut keys = [
        "",
        "a",
        "A",
        "a/",
        "a/b",
        "a%2Fb",
        "a-b",
        "../a",
        "'; DROP TABLE x; --",
        "\0\n",
        "leader",
        &long,
    ];
    let guards = join_all(keys.map(async |key| done(&a, a.try_acquire(key)).await)).await;
    let seen = sees(&a, "", |held| held.len() == keys.len()).await;
    keys.sort_unstable();
    assert_eq!(Vec::from_iter(seen.iter().map(|held| held.key())), keys);
    let seen = sees(&a, "a/", |_| true).await;
    assert_eq!(Vec::from_iter(seen.iter().map(|held| held.key())), ["a/", "a/b"]);
    drop(guards);
    stop([a]).await;
}

async fn watchers_see_holders_tokens_values_and_members(grantor: &impl Grantor) {
    let (a, b) = (start(grantor, "a4", LONG).await, start(grantor, "b4", LONG).await);
    let mut watch = done(&b, b.watch_keys("jobs/")).await;
    assert!(watch.current().is_empty());
    let value = Vec::from_iter((0..=255).cycle().take(4096));
    let guard = done(&a, a.key("jobs/1").value(value.clone()).acquire()).await;
    let seen = done(&b, watch.wait_for(|held| !held.is_empty())).await;
    let held = seen.get("jobs/1").unwrap();
    assert_eq!((held.holder(), held.token(), &held.value()[..]), ("a4", guard.token(), &*value));
    drop(guard);
    done(&b, watch.wait_for(Keys::is_empty)).await;

    let term = lead(&a).await;
    let seen = until(&b, "b follows", |seen| seen.token() == Some(term.token())).await;
    assert_eq!((seen.leader(), &seen.leader_value().unwrap()[..]), (Some("a4"), &b"at a4"[..]));
    drop(term);
    until(&b, "nobody leads", |seen| seen.leader().is_none()).await;

    let mut members = done(&b, b.members()).await;
    let seen =
        done(&b, members.wait_for(|here| here.get("a4").and(here.get("b4")).is_some())).await;
    assert_eq!(seen.get("a4").unwrap().value(), "at a4");
    stop([a]).await;
    done(&b, members.wait_for(|here| here.get("a4").is_none())).await;
    stop([b]).await;
}

async fn waiters_are_served_in_order<G: Grantor>(grantor: &G) {
    if !G::HAS_QUEUES {
        return eprintln!("    not run: this store promises no order");
    }
    let (a, b) = (start(grantor, "a5", LONG).await, start(grantor, "b5", LONG).await);
    let (mut guard, mut waiters) = (take(&a, "line").await, Vec::new());
    for node in [&b, &a, &b, &b, &a] {
        waiters.push(queue(node, "line"));
        sees(&a, "line", |held| held.iter().any(|held| held.waiters() == waiters.len())).await;
    }
    for waiter in waiters {
        drop(guard);
        guard = waiter.await.unwrap();
    }
    drop(guard);
    stop([a, b]).await;
}

async fn a_shutdown_waits_for_the_guard_and_then_frees_the_key(grantor: &impl Grantor) {
    let (a, b) = (start(grantor, "a6", 4 * LONG).await, start(grantor, "b6", LONG).await);
    let (guard, next) = (take(&a, "stop").await, queue(&b, "stop"));
    let work = async move {
        assert_eq!(guard.lost().await, Loss::Stopped);
        sleep(Duration::from_millis(500)).await;
        assert!(!next.is_finished());
        drop(guard);
        // That lease outlasts this wait.
        drop(next.await.unwrap());
    };
    tokio::join!(a.shutdown(), work);
    stop([b]).await;
}

async fn work_is_spread_over_the_members(grantor: &impl Grantor) {
    let (keys, owners) = (KeySet::new(), Arc::new(Mutex::new(BTreeMap::new())));
    keys.replace((0..20).map(|tenant| format!("tenant-{tenant}")));
    let (a, b) = (start(grantor, "a7", 2 * BRIEF).await, start(grantor, "b7", 2 * BRIEF).await);
    let join = |name: &'static str, node: Node| {
        let (keys, owners) = (keys.clone(), owners.clone());
        let work = move |key: String, lease: Lease| {
            owners.lock().unwrap().insert(key, (name, lease));
            std::future::pending()
        };
        tokio::spawn(async move { node.distribute("tenants", keys, work).await });
    };
    let share = |of| {
        let owners = owners.lock().unwrap();
        owners.values().filter(|(name, lease)| *name == of && lease.is_valid()).count()
    };
    join("a", a.clone());
    eventually("a has all", || share("a") == 20).await;
    join("b", b.clone());
    let is_spread = || share("a").min(share("b")) >= 7 && share("a") + share("b") == 20;
    eventually("both have a share", is_spread).await;
    stop([a]).await;
    eventually("b has all", || share("b") == 20).await;
    stop([b]).await;
}

async fn a_killed_holder_is_succeeded(grantor: &impl Grantor) {
    let (a, b) = (start(grantor, "a8", BRIEF).await, start(grantor, "b8", LONG).await);
    let ((_guards, old), _other) = (hold(&a, "killed").await, take(&a, "unwanted").await);
    let mut watch = done(&b, b.watch_keys("unwanted")).await;
    drop(a);
    drop(succeed(&b, "killed", &old).await);
    done(&b, watch.wait_for(Keys::is_empty)).await;
    // A newcomer that only tries gets a dead holder's key too.
    let c = start(grantor, "c8", LONG).await;
    soon("c gets it", async { while c.try_acquire("unwanted").await.is_err() {} }).await;
    stop([b, c]).await;
}

async fn a_frozen_holder_is_invalid_before_it_is_succeeded(grantor: &impl Grantor) {
    let (a, b) = (start(grantor, "a9", BRIEF).await, start(grantor, "b9", LONG).await);
    let (guards, old) = hold(&a, "frozen").await;
    let frozen = a.freeze();
    let (term, guard) = succeed(&b, "frozen", &old).await;
    drop((frozen, guards));
    // What it releases on waking is not its successor's.
    let busy = soon("it is refused", a.try_acquire("frozen")).await.unwrap_err();
    assert!(matches!(&busy, Error::Busy { by, .. } if by == "b9"), "{busy}");
    assert!(term.is_valid() && guard.is_valid());
    drop((term, guard));
    stop([a, b]).await;
}

async fn a_cut_off_holder_stops_first_and_comes_back<G: Grantor>(grantor: &G) {
    let (a, b) = (start(grantor, "a10", BRIEF).await, start(grantor, "b10", LONG).await);
    let (guards, old) = hold(&a, "cut").await;
    a.set(Flow::Silent);
    let (term, guard) = succeed(&b, "cut", &old).await;
    assert_eq!(old[1].lost().await, Loss::Expired);
    if G::IS_STORE {
        trouble(&a, G::ERRORS[0]).await;
    }
    let old = [Lease::clone(&term), Lease::clone(&guard)];
    drop((guards, term, guard));
    a.set(Flow::Both);
    drop(succeed(&a, "cut", &old).await);
    until(&a, "the store is well", |seen| seen.store_error().is_none()).await;
    stop([a, b]).await;
}

async fn leases_end_in_an_outage_and_tokens_rise_after_it<G: Grantor>(grantor: &mut G) {
    let (a, b) = (start(grantor, "a11", BRIEF).await, start(grantor, "b11", LONG).await);
    let mut watch = done(&b, b.watch_keys("outage")).await;
    let (guards, old) = hold(&a, "outage").await;
    grantor.stop();
    sleep(BRIEF).await;
    assert!(!old[0].is_valid() && !old[1].is_valid());
    if G::IS_STORE {
        trouble(&a, G::ERRORS[1]).await;
    }
    drop(guards);
    let waiter = queue(&a, "outage/waited");
    grantor.restart().await;
    // A node that has seen no token cannot keep them rising by itself.
    let c = start(grantor, "c11", LONG).await;
    let (term, guard) = succeed(&c, "outage", &old).await;
    drop(waiter.await.unwrap());
    done(
        &b,
        watch.wait_for(|held| held.get("outage").is_some_and(|held| held.token() == guard.token())),
    )
    .await;
    until(&a, "the store is well", |seen| seen.store_error().is_none()).await;
    drop((term, guard));
    stop([a, b, c]).await;
}
