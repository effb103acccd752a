use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use futures::future::{join_all, poll_immediate};
use hustings_service::{Error, LockGuard};
use tokio::task::yield_now;
use tokio::time::{Instant, sleep};

use crate::*;

const PRINTER: [&str; 1] = ["printer"];

fn office() -> ClusterBuilder {
    trio().resource("printer", ["a", "b", "c"]).resource("scanner", ["a", "b"])
}

async fn print(node: &Node) -> LockGuard {
    within(MOMENT, node.lock(PRINTER)).await.unwrap()
}

async fn blockers(node: &Node) -> Vec<String> {
    match node.lock_timeout(PRINTER, 3 * LEASE).await {
        Err(Error::LockTimeout { waiting_for, .. }) => waiting_for,
        other => panic!("expected a timeout, not {other:?}"),
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn neighbours_on_many_threads_never_hold_a_resource_together() {
    let name = |seat: usize| format!("n{}", seat % 5);
    let forks = (0..5).fold(builder("ring:5"), |table, fork| {
        table.resource(format!("fork{fork}"), [name(fork), name(fork + 1)])
    });
    let cluster = forks.start().unwrap();
    let in_use: Arc<[AtomicBool; 5]> = Arc::default();
    let diners = cluster.nodes().into_iter().enumerate().map(|(seat, node)| {
        let (forks, in_use) = ([seat, (seat + 4) % 5], in_use.clone());
        tokio::spawn(async move {
            for _ in 0..300 {
                let _guard = node.lock(forks.map(|fork| format!("fork{fork}"))).await.unwrap();
                assert!(forks.iter().all(|&fork| !in_use[fork].swap(true, SeqCst)));
                yield_now().await;
                forks.iter().for_each(|&fork| in_use[fork].store(false, SeqCst));
            }
        })
    });
    within(120 * LEASE, join_all(diners)).await.into_iter().for_each(Result::unwrap);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_uncontended_lock_sends_no_message() {
    let (cluster, [_, b, _]) = start(office());
    drop(print(&b).await);
    sleep(MOMENT).await;
    let before = cluster.traffic();
    assert!(before.locks() > 0);
    for _ in 0..100 {
        drop(print(&b).await);
        drop(b.try_lock(PRINTER).await.unwrap());
    }
    assert_eq!((cluster.traffic() - before).total(), 0);
}

#[tokio::test(start_paused = true)]
async fn different_resources_are_held_at_once() {
    let (_cluster, [a, b, c]) = start(office());
    let _printer = print(&c).await;
    let _scanner = within(MOMENT, a.lock(["scanner"])).await.unwrap();
    assert_eq!(b.try_lock(["scanner"]).await.unwrap_err(), Error::Busy { by: "a".into() });
    assert_eq!(a.try_lock(["scanner"]).await.unwrap_err(), Error::Busy { by: "a".into() });
    assert_eq!(blockers(&b).await, ["c"]);
    assert_eq!(blockers(&c).await, ["c"], "a node serves one call at a time");
}

#[tokio::test(start_paused = true)]
async fn a_lock_cancelled_at_any_point_leaves_nothing_held() {
    for polled_to_the_end in [false, true] {
        let mut ever_granted = false;
        for turns in 0..20 {
            let (_cluster, [a, b, c]) = start(office());
            drop(print(&a).await);
            {
                let mut lock = pin!(b.lock(["printer", "scanner"]));
                for turn in 0..turns {
                    if (turn == 0 || polled_to_the_end) && poll_immediate(&mut lock).await.is_some()
                    {
                        ever_granted = true;
                        break;
                    }
                    yield_now().await;
                }
            }
            for node in [&c, &a, &b] {
                drop(print(node).await);
            }
        }
        assert_eq!(ever_granted, polled_to_the_end);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_is_not_given_the_grant_of_the_cancelled_call_before_it() {
    let (_cluster, [a, _, c]) = start(office());
    drop(a.lock(["scanner"]).await.unwrap());
    let _printer = print(&c).await;
    assert!(poll_immediate(a.lock(["scanner"])).await.is_none());
    assert_eq!(blockers(&a).await, ["c"]);
}

#[tokio::test(start_paused = true)]
async fn an_unreachable_sharer_blocks_and_is_named() {
    let (cluster, [a, b, _]) = start(office());
    drop(print(&b).await);
    cluster.partition(["b"]).unwrap();
    assert_eq!(a.try_lock(PRINTER).await.unwrap_err(), Error::Busy { by: "b".into() });
    assert_eq!(blockers(&a).await, ["b"]);
    cluster.crash("b").await.unwrap();
    assert_eq!(blockers(&a).await, ["b"]);
    assert_eq!(a.snapshot().absent_sharers().collect::<Vec<_>>(), ["b"]);

    cluster.heal();
    cluster.restart("b").await.unwrap();
    drop(print(&a).await);
    assert_eq!(a.snapshot().absent_sharers().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_says_how_each_node_is_in_the_way() {
    let (cluster, [a, b, _]) = start(office());
    let reason =
        async |node: &Node| node.lock_timeout(PRINTER, LEASE).await.unwrap_err().to_string();
    let _guard = print(&b).await;
    assert_eq!(
        reason(&a).await,
        "no lock within 1s: `b` holds a resource, or is next in line for it"
    );
    let own = reason(&b).await;
    assert!(own.contains("another call on this node") && !own.contains("running"), "{own}");
    cluster.crash("b").await.unwrap();
    assert!(reason(&a).await.contains("`b` shares a resource and is out of reach"));
}

#[tokio::test(start_paused = true)]
async fn a_lock_on_six_thousand_resources_is_served() {
    let names: Vec<_> = (0..6000).map(|number| format!("r{number}")).collect();
    let (_cluster, [a, b, _]) =
        start(names.iter().fold(trio(), |office, name| office.resource(name, ["a", "b"])));
    let leadership = lead(&a).await;
    for node in [&a, &b, &a] {
        drop(within(MOMENT, node.lock(&names)).await.unwrap());
    }
    assert!(leadership.is_valid());
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_waits_for_the_guard_and_then_blocks_nobody() {
    let (_cluster, [a, b, _]) = start(office());
    let (guard, began) = (print(&b).await, Instant::now());
    let work = async {
        sleep(20 * LEASE).await;
        drop(guard);
    };
    let (queued, (), ()) = tokio::join!(b.lock(PRINTER), b.shutdown(), work);
    assert_eq!(queued.unwrap_err(), Error::Stopped);
    assert!((20 * LEASE..20 * LEASE + MOMENT).contains(&began.elapsed()));
    drop(print(&a).await);
    assert_eq!(a.snapshot().absent_sharers().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_sharer_that_stopped_returns_to_a_restarted_neighbour_owning_nothing() {
    for (leaver, stayer) in [("a", "b"), ("b", "a")] {
        let (cluster, _) = start::<3>(trio().resource("printer", ["a", "b"]));
        let leaving = cluster.node(leaver).unwrap();
        drop(print(&leaving).await);
        leaving.shutdown().await;

        let guard = print(&cluster.restart(stayer).await.unwrap()).await;
        let returned = cluster.restart(leaver).await.unwrap();
        assert_eq!(blockers(&returned).await, [stayer]);
        drop(guard);
        drop(print(&returned).await);
    }
}

#[tokio::test(start_paused = true)]
async fn bad_resources_are_typed_errors() {
    let (_cluster, [_, _, c]) = start(office());
    let error = c.lock(["printer", "pirnter"]).await.unwrap_err();
    assert_eq!(error.to_string(), "there is no resource `pirnter`; did you mean `printer`?");
    assert!(matches!(c.try_lock(["scanner"]).await, Err(Error::NotASharer { .. })));

    let start = |builder: ClusterBuilder| builder.start().unwrap_err();
    assert!(matches!(start(office().resource("x", ["a", "d"])), Error::UnknownNode { .. }));
    assert!(matches!(start(office().resource("printer", ["a"])), Error::DuplicateName { .. }));
    assert!(matches!(start(office().resource("", ["a"])), Error::BadName { .. }));
    assert!(matches!(start(office().resource("x", [""; 0])), Error::NoSharers { .. }));
    let apart = builder("path:3").resource("x", ["n0", "n2"]);
    assert!(matches!(start(apart), Error::UnlinkedSharers { .. }));
}

#[tokio::test(start_paused = true)]
async fn trying_in_a_loop_lets_the_holder_run() {
    let (_cluster, [a, _, _]) = start(office());
    let guard = print(&a).await;
    tokio::spawn(async { drop(guard) });
    for _ in 0..1000 {
        if a.try_lock(PRINTER).await.is_ok() {
            return;
        }
    }
    panic!("no other task ran between the tries");
}

#[tokio::test(start_paused = true)]
async fn calls_that_are_cancelled_while_the_node_is_paused_leave_no_backlog() {
    let (cluster, [a, b, _]) = start(office());
    drop(print(&b).await);
    sleep(MOMENT).await;
    cluster.pause("a").unwrap();
    let before = a.traffic();
    for _ in 0..1000 {
        assert!(poll_immediate(a.lock(PRINTER)).await.is_none());
        assert!(poll_immediate(a.campaign()).await.is_none());
        yield_now().await;
    }
    cluster.resume("a").unwrap();
    sleep(MOMENT).await;
    assert_eq!((a.traffic() - before).total(), 0);
}
