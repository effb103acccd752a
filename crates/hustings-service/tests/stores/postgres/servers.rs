//! Standbys, poolers and servers that do not answer.

use std::time::Instant;

use hustings_service::Loss;
use testbed::Flow;
use tokio::time::sleep;

use super::*;

const DEFAULT_LEASE: Duration = Duration::from_secs(30);

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_database_that_is_read_only_ends_the_lease_and_is_used_again() {
    let server = Server::start();
    let a = start(&server, "a", BRIEF).await;
    let first = lead(&a).await;
    server.sql("ALTER SYSTEM SET default_transaction_read_only = on");
    server.sql("SELECT pg_reload_conf()");
    assert_eq!(soon("the term ends", first.lost()).await, Loss::Expired);
    trouble(&a, "does not allow writes").await;
    let token = first.token();
    drop(first);
    server.sql("ALTER SYSTEM RESET default_transaction_read_only");
    server.sql("SELECT pg_reload_conf()");
    assert!(lead(&a).await.token() > token);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_silent_host_and_a_standby_are_passed_over() {
    let server = Server::start();
    let (silent, (standby, _relay)) = (Relay::to(server.address()), server.standby());
    silent.set(Flow::Silent);
    let others = format!("@{},{},", silent.address(), standby.address());
    drop(lead(&at(server.url().replace('@', &others)).start().await.unwrap()).await);

    let url = Server::url_at(standby.address()).replace('@', &format!("@{},", silent.address()));
    let error = trouble(&at(url).start().await.unwrap(), "does not allow writes").await;
    assert!(error.contains(&format!("{}: no answer", silent.address())), "{error}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn while_the_synchronous_standby_is_away_nothing_is_granted_and_no_backend_is_left() {
    let (direct, pooled) = (Server::start(), Server::pooled());
    let tls = format!("{}?sslrootcert={}", direct.url(), direct.file("ca.pem").display());
    for (server, url) in [(&direct, tls), (&pooled, pooled.url())] {
        server.set("synchronous_commit", "local");
        let a = at(url).lease(BRIEF).start().await.unwrap();
        drop(take(&a, "job").await);
        server.set("synchronous_standby_names", "gone");
        let waiting =
            || server.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
        eventually("a commit waits", || waiting() != "0").await;
        // In this time the node gives up on several connections.
        let watch = async {
            for _ in 0..40 {
                assert!(waiting().parse::<u8>().unwrap() <= 2);
                sleep(BRIEF / 10).await;
            }
        };
        tokio::select! {
            _ = a.acquire("job") => panic!("it was granted"),
            () = watch => {}
        }
        a.shutdown().await;
        eventually("no commit waits", || waiting() == "0").await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_node_has_one_connection_and_listens_only_if_that_is_its_own() {
    for (server, is_pooled) in [(Server::start(), false), (Server::pooled(), true)] {
        server.set("log_statement", "all");
        let a = start(&server, "a", STEADY).await;
        drop((lead(&a).await, done(&a, a.members()).await));
        eventually("it listens", || is_pooled || server.log().contains("LISTEN hustings")).await;
        assert_eq!(server.log().contains("LISTEN hustings"), !is_pooled);
        assert!(is_pooled || server.backends() == 1);
        stop([a]).await;
        eventually("it has left", || is_pooled || server.backends() == 0).await;
    }
}

/// Moves the promotion into the past, in place of a wait.
fn age(server: &Server, span: Duration) {
    server.sql(&format!(
        "UPDATE hustings_failover SET since = since - interval '{} s'",
        span.as_secs()
    ));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_promoted_standby_keeps_its_holders_and_waits_out_the_longest_lease() {
    let mut primary = Server::start();
    let (standby, _relay) = primary.standby();
    let both = primary.url().replace('@', &format!("@{},", standby.address()));
    let a = at(&both).cluster(CLUSTER).lease(2 * STEADY).start().await.unwrap();
    let kept = take(&a, "kept").await;
    let long = start(&primary, "long", ENDLESS / 2).await;
    drop(take(&long, "job").await);
    stop([long]).await;
    let written = primary.sql("SELECT pg_current_wal_lsn()");
    let has_all = format!("SELECT pg_last_wal_replay_lsn() >= '{written}'");
    eventually("the standby has all", || standby.sql(&has_all) == "t").await;
    primary.kill();
    standby.promote();

    let deadline = Instant::now() + kept.remaining();
    let b = start(&standby, "b", STEADY).await;
    trouble(&b, "this server was promoted").await;
    age(&standby, ENDLESS / 2 - 20 * DEFAULT_LEASE);
    assert!(b.acquire_timeout("job", BRIEF).await.is_err());
    assert!(timeout(BRIEF, b.try_acquire("job")).await.is_err());
    age(&standby, 20 * DEFAULT_LEASE);
    assert!(take(&b, "job").await.token() > kept.token());
    assert_busy(&b, "kept", "a").await;
    eventually("a renews", || Instant::now() + kept.remaining() > deadline + BRIEF).await;

    // A lease that is longer still holds up only its own node.
    trouble(&*start(&standby, "c", ENDLESS).await, "this server was promoted").await;
    drop(take(&b, "job").await);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn where_the_timeline_is_hidden_a_restart_counts_as_a_promotion() {
    let mut server = Server::start();
    server.sql("REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn FROM PUBLIC");
    for _ in 0..2 {
        let a = start(&server, "a", STEADY).await;
        trouble(&a, "this server was promoted").await;
        age(&server, DEFAULT_LEASE);
        drop(take(&a, "job").await);
        stop([a]).await;
        server.kill();
        Server::restart(&mut server);
    }
}
