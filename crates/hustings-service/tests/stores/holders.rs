//! What every grantor must do for keys with several holders.

use std::sync::Mutex;

use futures::future::join_all;
use hustings_service::{Error, KeyGuard, KeyRequest, Lease};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::suite::{Grantor, LONG, sees, start, stop};
use super::*;

pub(crate) async fn conforms(grantor: &mut impl Grantor) {
    run!(
        grantor:
        a_key_never_has_more_holders_than_the_lowest_of_their_limits,
        a_semaphore_fills_up_and_a_watch_shows_every_holder,
        a_writer_waits_for_earlier_readers_and_later_ones_wait_for_it,
        a_dead_holder_or_waiter_takes_up_only_its_own_place,
        keys_that_are_named_in_opposite_orders_are_taken_in_turn
    );
}

fn queue(request: KeyRequest) -> JoinHandle<KeyGuard> {
    tokio::spawn(async move { soon("it is granted", request.acquire()).await.unwrap() })
}

async fn is_busy(request: &KeyRequest) -> bool {
    match soon("it is answered", request.try_acquire()).await {
        Err(Error::Busy { .. }) => true,
        granted => granted.map(|_| false).unwrap(),
    }
}

async fn a_key_never_has_more_holders_than_the_lowest_of_their_limits(grantor: &impl Grantor) {
    let (a, b) = (start(grantor, "a20", LONG).await, start(grantor, "b20", LONG).await);
    let grants = Mutex::new(Vec::<(usize, Lease)>::new());
    let callers = [(&a, 1), (&a, 3), (&a, usize::MAX), (&b, 2), (&b, 3), (&b, usize::MAX)];
    let turns = callers.map(async |(node, limit)| {
        let key = node.key("mixed");
        let request = if limit == usize::MAX { key.shared() } else { key.limit(limit) };
        for _ in 0..5 {
            let earlier = grants.lock().unwrap().iter().map(|(_, lease)| lease.token()).max();
            let guard = done(node, request.acquire()).await;
            {
                let mut grants = grants.lock().unwrap();
                let mut writers = grants.iter().filter(|(other, _)| limit.min(*other) == 1);
                assert!(
                    Some(guard.token()) > earlier
                        && writers.all(|(_, it)| it.token() < guard.token())
                );
                grants.push((limit, Lease::clone(&guard)));
                let limits =
                    Vec::from_iter(grants.iter().filter(|it| it.1.is_valid()).map(|it| it.0));
                assert!(limits.iter().all(|&limit| limits.len() <= limit), "{limits:?}");
            }
            sleep(Duration::from_millis(20)).await;
        }
    });
    join_all(turns).await;
    stop([a, b]).await;
}

async fn a_semaphore_fills_up_and_a_watch_shows_every_holder(grantor: &impl Grantor) {
    let (a, b) = (start(grantor, "a21", LONG).await, start(grantor, "b21", LONG).await);
    // Of many that try at once, just as many succeed as there are places.
    let crowded = [&a, &b].map(|node| node.key("crowded").limit(3));
    let tries = join_all(crowded.iter().cycle().take(12).map(KeyRequest::try_acquire)).await;
    assert_eq!(tries.into_iter().flatten().count(), 3);

    let mut guards = Vec::new();
    for node in [&a, &b, &a] {
        let request = node.key("partner").limit(3).value(node.name().to_owned());
        guards.push(done(node, request.try_acquire()).await);
    }
    for request in [b.key("partner"), b.key("partner").limit(9), b.key("partner").shared()] {
        assert!(is_busy(&request).await);
    }
    let seen = sees(&b, "partner", |held| held.len() == 3).await;
    let shown = seen.iter().map(|held| (held.holder(), held.value().as_ref(), held.token()));
    let holders = ["a21", "b21", "a21"].into_iter().zip(&guards);
    assert!(
        shown.eq(holders.map(|(name, guard)| (name, name.as_bytes(), guard.token()))),
        "{seen:?}"
    );

    // Both are granted as soon as there is room, and not one after the other.
    let waiters = [(); 2].map(|()| queue(b.key("partner").limit(3)));
    sees(&a, "partner", |held| held.iter().any(|held| held.waiters() > 0)).await;
    guards.truncate(1);
    let later = join_all(waiters).await;
    assert!(guards[0].is_valid());
    drop((guards, later));
    stop([a, b]).await;
}

async fn a_writer_waits_for_earlier_readers_and_later_ones_wait_for_it<G: Grantor>(grantor: &G) {
    let (a, b) = (start(grantor, "a22", LONG).await, start(grantor, "b22", LONG).await);
    let reader = |node: &Node| node.key("schema").shared();
    let readers = (queue(reader(&a)).await.unwrap(), queue(reader(&b)).await.unwrap());
    let writer = queue(b.key("schema"));
    let waiting = async |count| {
        let count = if G::HAS_QUEUES { count } else { 1 };
        sees(&a, "schema", |held| held.iter().any(|held| held.waiters() == count)).await
    };
    waiting(1).await;
    assert!(is_busy(&reader(&a)).await);
    let mut later = Vec::new();
    for node in [&a, &b, &a] {
        later.push(queue(reader(node)));
        waiting(1 + later.len()).await;
    }
    let mut tokens = vec![readers.0.token(), readers.1.token()];
    assert!(!writer.is_finished());
    drop(readers);
    let writer = writer.await.unwrap();
    assert!(later.iter().all(|reader| !reader.is_finished()));
    tokens.push(writer.token());
    drop(writer);
    let later = join_all(later).await;
    tokens.extend(later.iter().map(|reader| reader.as_ref().unwrap().token()));
    if !G::HAS_QUEUES {
        tokens[3..].sort_unstable();
    }
    assert!(tokens.is_sorted_by(|before, after| before < after), "{tokens:?}");
    drop(later);
    stop([a, b]).await;
}

async fn a_dead_holder_or_waiter_takes_up_only_its_own_place(grantor: &impl Grantor) {
    let (a, b) = (start(grantor, "a23", BRIEF).await, start(grantor, "b23", LONG).await);
    let reader = done(&b, b.key("read").shared().acquire()).await;
    let writer = queue(a.key("read"));
    sees(&b, "read", |held| held.iter().any(|held| held.waiters() == 1)).await;
    let (dead, place) = (done(&a, a.key("pool").limit(2).acquire()).await, b.key("pool").limit(2));
    let frozen = a.freeze();
    for _ in 0..3 {
        done(&b, place.try_acquire()).await.release().await;
    }
    let both = (queue(place.clone()).await.unwrap(), queue(place).await.unwrap());
    assert!(!dead.is_valid() && both.0.is_valid());
    drop(queue(b.key("read").shared()).await.unwrap());
    writer.abort();
    drop((frozen, dead, both, reader));
    stop([a, b]).await;
}

async fn keys_that_are_named_in_opposite_orders_are_taken_in_turn(grantor: &impl Grantor) {
    let (a, b) = (start(grantor, "a24", LONG).await, start(grantor, "b24", LONG).await);
    let last = Mutex::new(Vec::<Lease>::new());
    let turns = [(&a, ["from", "to"]), (&b, ["to", "from"])].map(async |(node, keys)| {
        for _ in 0..5 {
            let guards = done(node, node.acquire_all(keys)).await;
            let leases = guards.iter().map(|guard| Lease::clone(guard)).collect();
            let before = std::mem::replace(&mut *last.lock().unwrap(), leases);
            assert!(before.iter().all(|lease| !lease.is_valid()));
            sleep(Duration::from_millis(5)).await;
        }
    });
    join_all(turns).await;
    stop([a, b]).await;
}
