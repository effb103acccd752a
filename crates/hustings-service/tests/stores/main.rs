//! One suite on the voters and on each real store, and then what is particular to each store.
//!
//! The tests start the servers on loopback. Those of a store run only with its feature, as in
//! `just test-all`, and are otherwise listed as ignored.
//!
//! The machine may be busy. So a test that asserts that a holder stays gives it a long lease, and
//! one that asserts that nobody waits for a lease gives one that outlasts the test. The tests block
//! on processes, so the nodes run on other threads.
#![cfg(unix)]

/// Runs cases in turn on one grantor, and tells how long each took.
macro_rules! run {
    ($grantor:ident: $($case:ident),*) => {$(
        let began = std::time::Instant::now();
        eprintln!("{}", stringify!($case));
        $case($grantor).await;
        eprintln!("    took {:.1?}", began.elapsed());
    )*};
}

#[cfg(feature = "etcd")]
mod etcd;
mod fake;
mod holders;
mod host;
#[cfg(feature = "kubernetes")]
mod kubernetes;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(any(feature = "etcd", feature = "postgres", feature = "kubernetes"))]
mod store_suite;
mod suite;
mod voters;

use std::time::Duration;

use hustings_service::{Leadership, Node, Snapshot};
use testbed::DEADLINE;
use tokio::time::timeout;

const CLUSTER: &str = "billing";
/// A lease that is short enough to wait for, one that outlasts any stall of the machine, and one
/// that outlasts the test.
const BRIEF: Duration = Duration::from_secs(3);
#[cfg(any(feature = "etcd", feature = "postgres", feature = "kubernetes"))]
const STEADY: Duration = Duration::from_secs(12);
#[cfg(any(feature = "etcd", feature = "postgres", feature = "kubernetes"))]
const ENDLESS: Duration = Duration::from_secs(3600);

macro_rules! not_run_without {
    ($feature:literal, $test:ident, $why:literal) => {
        #[cfg(not(feature = $feature))]
        #[test]
        #[ignore = $why]
        fn $test() {
            panic!($why);
        }
    };
}

not_run_without!("etcd", etcd, "needs the feature `etcd` and a server: see `just test-all`");
not_run_without!(
    "postgres",
    postgres,
    "needs the feature `postgres` and a server: see `just test-all`"
);
not_run_without!(
    "kubernetes",
    kubernetes,
    "needs the feature `kubernetes` and a server: see `just test-all`"
);

async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    timeout(DEADLINE, future).await.unwrap_or_else(|_| panic!("gave up waiting until {what}"))
}

async fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    soon(what, async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

/// What comes of a call on `node`, or else a panic that shows what the node sees.
async fn done<T, E: std::fmt::Debug>(node: &Node, call: impl Future<Output = Result<T, E>>) -> T {
    match timeout(DEADLINE, call).await {
        Ok(outcome) => outcome.unwrap(),
        Err(_) => panic!("a call does not end: {:#?}", node.snapshot()),
    }
}

async fn until(node: &Node, what: &str, condition: impl FnMut(&Snapshot) -> bool) -> Snapshot {
    match timeout(DEADLINE, node.wait_for(condition)).await {
        Ok(seen) => seen.unwrap(),
        Err(_) => panic!("gave up waiting until {what}: {:#?}", node.snapshot()),
    }
}

async fn lead(node: &Node) -> Leadership {
    done(node, node.campaign()).await
}

/// Waits until the node cannot use its store for `reason`, and gives all that it says.
async fn trouble(node: &Node, reason: &str) -> String {
    let has_it = |seen: &Snapshot| seen.store_error().is_some_and(|error| error.contains(reason));
    until(node, &format!("the store fails with {reason:?}"), has_it)
        .await
        .store_error()
        .unwrap()
        .into()
}
