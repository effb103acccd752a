//! What snapshots and the log tell of the leader, or of why there is none.

use std::io;
use std::sync::{Arc, Mutex};

use tokio::time::sleep;
use tracing::subscriber::DefaultGuard;

use crate::*;

/// The warnings and errors of this thread, on which a test's nodes run.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    fn start() -> (Self, DefaultGuard) {
        let log = Self::default();
        let writer = log.clone();
        let subscriber = tracing_subscriber::fmt().with_writer(move || writer.clone());
        let subscriber = subscriber.with_ansi(false).with_max_level(tracing::Level::WARN).finish();
        (log, tracing::subscriber::set_default(subscriber))
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into()
    }

    fn count(&self, words: &str) -> usize {
        self.text().matches(words).count()
    }
}

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn obstacles(node: &Node) -> String {
    node.snapshot().obstacles().collect::<Vec<_>>().join("\n")
}

#[tokio::test(start_paused = true)]
async fn the_leaders_value_arrives_with_its_name() {
    let (_cluster, [a, b, c]) = start(trio().advertise("a", "10.0.0.1:80"));
    let mut watch = c.watch();
    let leadership = lead(&a).await;
    let seen = loop {
        let seen = watch.next().await.unwrap();
        if seen.leader().is_some() {
            break seen;
        }
        assert_eq!(seen.leader_value(), None);
    };
    assert!(seen.leader_value().unwrap() == "10.0.0.1:80" && seen.obstacles().count() == 0);

    drop(leadership);
    let _leadership = lead(&b).await;
    let seen = within(MOMENT, c.wait_for(|seen| seen.leader() == Some("b"))).await.unwrap();
    assert!(seen.leader_value().unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn missing_voters_are_named_and_logged_once_they_have_stayed_away() {
    let (log, _guard) = Log::start();
    let (cluster, [a, _, _]) = start(trio());
    sleep(10 * LEASE).await;
    assert_eq!(obstacles(&a), "no node in reach campaigns");
    cluster.crash("b").await.and(cluster.crash("c").await).unwrap();
    let _campaign = challenge(&a);
    sleep(LEASE + MOMENT).await;
    assert!(obstacles(&a).contains("missing: b, c"), "{}", obstacles(&a));
    assert_eq!(log.count("no leader"), 0);
    sleep(60 * LEASE).await;
    assert_eq!((log.count("no leader"), log.count("missing: b, c")), (1, 1), "{}", log.text());
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_is_waited_out_is_named_with_the_time_that_it_has_left() {
    let (log, _guard) = Log::start();
    let (cluster, [a, b, _]) = start(trio().lease_of("b", 1000 * LEASE));
    let _old = lead(&b).await;
    cluster.crash("b").await.unwrap();
    cluster.restart("c").await.unwrap();
    drop(a);
    let a = cluster.restart("a").await.unwrap();
    let _campaign = challenge(&a);
    for left in ["17m 20s", "17m 10s"] {
        sleep(10 * LEASE).await;
        assert_eq!(obstacles(&a), format!("waiting out the grant to b, which lasts {left} more"));
    }
    assert_eq!(log.count("waiting out the grant to b"), 2, "once on each node");
}

#[tokio::test(start_paused = true)]
async fn a_write_that_hangs_is_reported_after_half_a_lease_or_two_seconds() {
    for (lease, patience) in [(LEASE, LEASE / 2), (60 * LEASE, 2 * LEASE)] {
        let (log, _guard) = Log::start();
        let (cluster, [a, _, c]) = start(trio().lease(lease));
        cluster.slow_disk("c", Duration::MAX).unwrap();
        let _leadership = lead(&a).await;
        sleep(patience - MOMENT).await;
        assert_eq!(c.snapshot().storage_error(), None);
        sleep(2 * MOMENT).await;
        assert!(c.snapshot().storage_error().unwrap().contains("has not finished"));

        cluster.slow_disk("c", Duration::ZERO).unwrap();
        sleep(MOMENT).await;
        assert_eq!((c.snapshot().storage_error(), log.count("has not finished")), (None, 1));
    }
}
