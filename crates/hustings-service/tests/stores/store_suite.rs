//! What every store must do, beside what the voters do too.

use tokio::time::sleep;

use super::suite::{self, Grantor, start, stop, take};
use super::*;

pub(crate) trait Store: Grantor {
    fn back_up(&self);
    /// Starts it again from the last backup, once it has been stopped.
    fn restore(&mut self);
    /// Starts it again with no data, once it has been stopped.
    fn wipe(&mut self);
}

pub(crate) async fn conforms(store: &mut impl Store) {
    suite::conforms(store).await;
    run!(
        store: two_running_nodes_with_one_name_both_say_so,
        a_key_that_a_restore_brings_back_is_freed_again,
        tokens_rise_after_a_restore_and_after_a_wipe
    );
}

async fn two_running_nodes_with_one_name_both_say_so(store: &impl Store) {
    let clashes = |seen: &Snapshot| seen.name_clashes().eq(["twin"]);
    let first = start(store, "twin", STEADY).await;
    drop(take(&first, "first").await);
    let second = start(store, "twin", STEADY).await;
    until(&first, "the first sees the clash", clashes).await;
    until(&second, "the second sees the clash", clashes).await;
    stop([second]).await;
    until(&first, "the clash is over", |seen| !clashes(seen)).await;

    // What a crash has left in the store is no running node.
    drop(first);
    let third = start(store, "twin", STEADY).await;
    drop(take(&third, "third").await);
    assert!(timeout(BRIEF, third.wait_for(clashes)).await.is_err());
    stop([third]).await;
}

async fn a_key_that_a_restore_brings_back_is_freed_again(store: &mut impl Store) {
    let a = start(store, "a12", STEADY).await;
    let guard = take(&a, "back").await;
    store.back_up();
    guard.release().await;
    // That the node can take it again shows that the store has had the release.
    done(&a, a.try_acquire("back")).await.release().await;
    sleep(BRIEF / 10).await;
    store.stop();
    store.restore();
    let b = start(store, "b12", STEADY).await;
    drop(take(&b, "back").await);
    stop([a, b]).await;
}

async fn tokens_rise_after_a_restore_and_after_a_wipe<S: Store>(store: &mut S) {
    let mut last = [0; 2];
    // Each node is new, so that only the store can keep tokens rising.
    let mut take_some = async |store: &S, when| {
        let node = start(store, "a13", STEADY).await;
        for _ in 0..10 {
            let tokens = [lead(&node).await.token(), take(&node, "rise").await.token()];
            assert!(
                tokens[0] > last[0] && tokens[1] > last[1],
                "{when}: {tokens:?} after {last:?}"
            );
            last = tokens;
        }
        stop([node]).await;
    };
    take_some(store, "at first").await;
    store.back_up();
    take_some(store, "after the backup").await;
    let survivor = start(store, "b13", BRIEF).await;
    let seen = take(&survivor, "survivor").await.token();
    store.stop();
    store.restore();
    take_some(store, "after the restore").await;
    store.stop();
    store.wipe();
    take_some(store, "after the wipe").await;
    assert!(take(&survivor, "survivor").await.token() > seen);
    stop([survivor]).await;
}
