//! The one set of tables: making it, finding it, mending it and upgrading it.

use futures::future::join_all;
use hustings_service::Loss;

use super::*;

const VERSION_1: &str = include_str!("../../fixtures/tables-1.sql");

/// What the manual grants to `billing`.
fn grants() -> &'static str {
    let manual = include_str!("../../../../../docs/stores.md");
    manual.split("```sql\n").nth(1).unwrap().split("```").next().unwrap()
}

/// Runs `sql` so that, if it deadlocks with a node's call, it is the node that must try again.
fn harm(server: &Server, sql: &str) {
    server.sql(&format!("SET deadlock_timeout = '1min'; {sql}"));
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
        harm(&server, "DROP OWNED BY billing");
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
        harm(&server, damage);
        let newcomer = start(&server, &format!("n{number}"), STEADY).await;
        assert!(take(&newcomer, "job").await.token() > guard.token(), "{damage}");
        newcomer.shutdown().await;
        assert_eq!(soon("the key is lost", guard.lost()).await, Loss::Expired);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_user_needs_only_the_grants_in_the_manual() {
    let server = Server::start();
    server.sql(
        "ALTER DATABASE billing OWNER TO postgres; REVOKE CREATE ON SCHEMA public FROM public",
    );
    let a = start(&server, "a", ENDLESS).await;
    trouble(&a, "the script that `hustings tables` prints").await;
    server.sql(Postgres::TABLES);
    server.sql(grants());
    for _ in 0..2 {
        drop(take(&a, "job").await);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn roles_with_schemas_of_their_own_share_one_set() {
    let server = Server::start();
    server.sql(&format!(
        "CREATE USER \"Web @ shop\" PASSWORD '{PASSWORD}'; CREATE SCHEMA AUTHORIZATION \"Web @ shop\";
         CREATE SCHEMA AUTHORIZATION billing"
    ));
    let url = server.url().replacen("billing", "Web%20%40%20shop", 1);
    let web = at(url).cluster(CLUSTER).start().await.unwrap();
    let _guard = take(&web, "job").await;
    let billing = start(&server, "b", STEADY).await;
    trouble(&billing, r#"in the schema "Web @ shop", so grant this one USAGE"#).await;
    server.sql(&format!(
        r#"SET search_path = "Web @ shop"; GRANT USAGE ON SCHEMA "Web @ shop" TO billing; {}"#,
        grants()
    ));
    assert_busy(&billing, "job", "a").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_search_path_that_another_client_left_in_the_pool_changes_nothing() {
    let server = Server::pooled();
    let a = start(&server, "a", STEADY).await;
    let guard = take(&a, "job").await;
    as_billing(&server, "CREATE SCHEMA tenant");
    // Together these take up the whole pool.
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| as_billing(&server, "SET search_path = tenant; SELECT pg_sleep(1)"));
        }
    });
    assert_eq!(as_billing(&server, "SHOW search_path"), "tenant");
    assert_busy(&*start(&server, "b", STEADY).await, "job", "a").await;
    assert!(guard.is_valid());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn two_sets_are_refused_until_the_advice_is_followed() {
    let server = Server::start();
    as_billing(&server, VERSION_1);
    as_billing(&server, &format!("CREATE SCHEMA other; SET search_path = other; {VERSION_1}"));
    let a = start(&server, "a", STEADY).await;
    let error = trouble(&a, "the schemas public and other each have tables").await;
    as_billing(&server, error.split('`').nth(1).unwrap());
    drop(take(&a, "job").await);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_set_is_mended_whatever_is_done_to_it() {
    let server = Server::start();
    let (a, mut last) = (start(&server, "a", BRIEF).await, 0);
    for damage in [
        "SELECT",
        "DROP TABLE hustings_claims, hustings_sessions",
        "DROP TABLE hustings_sessions CASCADE",
        "DROP TABLE hustings_claims",
        "DROP TABLE hustings_failover",
        "DROP SEQUENCE hustings_tokens",
        "DROP FUNCTION hustings_token",
        "TRUNCATE hustings_claims, hustings_sessions, hustings_failover",
        "ALTER SCHEMA public RENAME TO moved",
    ] {
        harm(&server, damage);
        let token = take(&a, "job").await.token();
        assert!(token > std::mem::replace(&mut last, token), "{damage}");
    }
}

/// Makes a claim with the statements of a node of version 1, and returns its token or else "".
fn claim_as_of_old(server: &Server, session: u8) -> String {
    as_billing(
        server,
        &format!(
            "INSERT INTO hustings_sessions SELECT {session}, clock_timestamp() + interval '1 h'
                FROM hustings_durably() ON CONFLICT DO NOTHING;
             SELECT my_token FROM hustings_claim({session}, 1, '{CLUSTER}', 'k/job', 'old', '', true, 0)"
        ),
    )
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn version_1_is_upgraded_under_its_holders() {
    let server = Server::start();
    as_billing(&server, VERSION_1);
    let before: u64 = claim_as_of_old(&server, 1).parse().unwrap();
    let a = start(&server, "a", STEADY).await;
    assert_busy(&a, "job", "old").await;
    assert_eq!(server.sql("SELECT hustings_version()"), "3");
    assert_eq!(server.sql("SELECT longest_lease > '50 min' FROM hustings_failover"), "t");

    as_billing(&server, &format!("SELECT hustings_release(1, 1, '{CLUSTER}', 'k/job')"));
    let reader = a.key("job").shared();
    let (first, second) = (done(&a, reader.acquire()).await, done(&a, reader.acquire()).await);
    let token = second.token();
    for guard in [first, second] {
        assert_eq!(claim_as_of_old(&server, 2), "");
        guard.release().await;
    }
    let after: u64 =
        testbed::find("the old node has it", || claim_as_of_old(&server, 2).parse().ok());
    assert!(before < token && token < after);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_upgrade_does_not_queue_behind_a_backup() {
    let server = Server::start();
    as_billing(&server, VERSION_1);
    let backup = "BEGIN; LOCK hustings_claims IN ACCESS SHARE MODE; SELECT pg_sleep(3600)";
    let _backup = testbed::Process::start(server.bare_psql().args([&server.url(), "-c", backup]));
    let sleepers = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    eventually("it has begun", || server.sql(&format!("SELECT count(*) {sleepers}")) == "1").await;
    let a = start(&server, "a", STEADY).await;
    trouble(&a, "such as that of a backup").await;
    assert_ne!(claim_as_of_old(&server, 1), "");
    server.sql(&format!("SELECT pg_terminate_backend(pid) {sleepers}"));
    assert_busy(&a, "job", "old").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_role_that_may_not_upgrade_is_told_what_to_run_and_needs_no_new_right() {
    let server = Server::start();
    server.sql(&format!("{VERSION_1} {}", grants()));
    let a = start(&server, "a", STEADY).await;
    trouble(&a, "the script that `hustings tables` prints").await;
    server.sql("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC");
    server.sql(Postgres::TABLES);
    drop(take(&a, "job").await);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_later_version_is_refused() {
    let server = Server::start();
    as_billing(&server, &Postgres::TABLES.replace("CONSTANT int := 3", "CONSTANT int := 4"));
    trouble(&*start(&server, "a", STEADY).await, "of version 4, from a later release").await;
}
