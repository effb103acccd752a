//! Nodes on a real PostgreSQL. These need Debian's `postgresql` and `pgbouncer`.

use futures::future::join_all;
use hustings_service::{Loss, NodeBuilder, Postgres};
use testbed::Relay;
use testbed::postgres::{PASSWORD, Server};

use super::suite::{Grantor, conforms, start, take};
use super::*;

impl Grantor for Server {
    fn node(&self, name: &str) -> (NodeBuilder, Vec<Relay>) {
        let relay = Relay::to(self.address());
        (Node::builder(name).postgres(Postgres::new(Self::url_at(relay.address()))), vec![relay])
    }

    fn stop(&mut self) {
        self.kill();
    }

    async fn restart(&mut self) {
        Self::restart(self);
    }
}

fn at(url: impl Into<String>) -> NodeBuilder {
    Node::builder("a").postgres(Postgres::new(url)).lease(STEADY)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn postgres_conforms() {
    conforms(&mut Server::start()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn postgres_conforms_through_pgbouncer_in_transaction_mode() {
    conforms(&mut Server::pooled()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn ten_nodes_make_the_tables_at_once() {
    let server = Server::start();
    server.sql("ALTER DATABASE billing SET default_transaction_isolation = serializable");
    for _ in 0..3 {
        let rounds = (0..10).map(async |number| {
            let node = start(&server, &format!("n{number}"), STEADY).await;
            drop(take(&node, "migration").await);
            node.shutdown().await;
        });
        join_all(rounds).await;
        assert_eq!(server.sql("SELECT count(*) FROM hustings_sessions"), "0");
        server.sql("DROP OWNED BY billing");
    }
    // A node tries again after an error, so only the server's log can show one.
    let log = server.log();
    assert!(!log.contains("already exists") && !log.contains("pg_type"), "{log}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn tokens_rise_after_a_row_is_deleted_and_after_a_restore() {
    let server = Server::start();
    let a = start(&server, "a", STEADY).await;
    for (number, damage) in [
        "DELETE FROM hustings_claims WHERE key = 'k/job'",
        "DELETE FROM hustings_sessions",
        "DELETE FROM hustings_sessions; SELECT pg_sleep(1), setval('hustings_tokens', 1)",
        "DROP OWNED BY billing; SELECT pg_sleep(1)",
    ]
    .into_iter()
    .enumerate()
    {
        let guard = take(&a, "job").await;
        server.sql(damage);
        let newcomer = start(&server, &format!("n{number}"), STEADY).await;
        assert!(take(&newcomer, "job").await.token() > guard.token(), "{damage}");
        newcomer.shutdown().await;
        assert_eq!(soon("the key is lost", guard.lost()).await, Loss::Expired);
    }
}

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
async fn a_user_needs_only_the_grants_in_the_manual() {
    let server = Server::start();
    server.sql(
        "ALTER DATABASE billing OWNER TO postgres; REVOKE CREATE ON SCHEMA public FROM public",
    );
    let a = start(&server, "a", ENDLESS).await;
    trouble(&a, "permission denied for schema public").await;
    let manual = include_str!("../../../../docs/stores.md");
    server.sql(Postgres::TABLES);
    server.sql(manual.split("```sql\n").nth(1).unwrap().split("```").next().unwrap());
    for _ in 0..2 {
        drop(take(&a, "job").await);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn tls_is_verified_and_no_fault_shows_the_password() {
    let server = Server::start();
    let trusting = |file| {
        format!("{}?sslmode=verify-full&sslrootcert={}", server.url(), server.file(file).display())
    };
    let a = at(trusting("ca.pem")).start().await.unwrap();
    drop(lead(&a).await);
    let sql = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'billing'";
    assert_eq!(server.sql(sql), "t");
    for (url, reason) in [
        (trusting("stranger.pem"), "UnknownIssuer"),
        (format!("{}?sslmode=require", server.url()), "UnknownIssuer"),
        (server.url().replace(PASSWORD, "incorrect-horse"), "password authentication failed"),
    ] {
        let node = at(url);
        assert!(!format!("{node:?}").contains(PASSWORD));
        assert!(!trouble(&node.start().await.unwrap(), reason).await.contains(PASSWORD));
    }
    let apart = Postgres::new(server.url().replace(&format!(":{PASSWORD}"), "")).password(PASSWORD);
    drop(take(&Node::builder("b").postgres(apart).start().await.unwrap(), "job").await);
}

/// These are refused before anything is dialled. Were they not, they would reach only the relay.
#[tokio::test]
async fn a_url_that_cannot_work_stops_the_start() {
    let relay = Relay::unaimed();
    let (address, good) = (relay.address(), Server::url_at(relay.address()));
    for (url, reason) in [
        (good.replace("postgres:", "mysql:"), "not a URL of PostgreSQL"),
        (format!("{good}?application_name=a@{PASSWORD}"), "more than one `@`"),
        (format!("{good}?{PASSWORD}=1"), "a parameter that is unknown"),
        (format!("postgres://{address}{PASSWORD}"), "a bad port"),
        (format!("{good}?sslmode={PASSWORD}"), "`sslmode` must be"),
        (format!("{good}?sslrootcert=/no/such.pem"), "/no/such.pem"),
        (format!("{good}?sslcert=client.pem"), "give both"),
    ] {
        let error = at(url).start().await.unwrap_err().to_string();
        assert!(error.contains(reason) && !error.contains(PASSWORD), "{error}");
    }
    assert_eq!(relay.connections(), 0);
}
