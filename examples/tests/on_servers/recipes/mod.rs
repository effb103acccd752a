//! The manual's recipes and its fencing SQL, against a real PostgreSQL.

mod scheduler;
mod step;

use std::time::Duration;

use futures::future::join_all;
use hustings::service::Cluster;
use testbed::postgres::Server;
use testbed::{DEADLINE, until};
use tokio::time::timeout;
use tokio_postgres::{Client, NoTls};

const MANUAL: &str = include_str!("../../../../docs/recipes.md");
const FENCE: &str = include_str!("fence.sql");

fn sql_with(words: &str) -> Vec<&'static str> {
    let blocks = MANUAL.split("```sql\n").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.filter(|block| block.contains(words)).collect()
}

async fn connect(server: &Server) -> Client {
    let (client, connection) = tokio_postgres::connect(&server.url(), NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// A server with the manual's tables, and three nodes.
async fn start() -> (Server, Cluster) {
    let server = Server::start();
    connect(&server).await.batch_execute(&sql_with("CREATE TABLE").concat()).await.unwrap();
    (server, Cluster::in_process(&"complete:3".parse().unwrap()).unwrap())
}

#[test]
fn the_manual_shows_the_code_that_is_tested() {
    for code in [FENCE, include_str!("scheduler.rs"), include_str!("step.rs")] {
        assert!(MANUAL.contains(&code.replace("pub(crate) ", "")), "{code}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_holder_that_is_paused_in_its_transaction_neither_blocks_its_successor_nor_writes() {
    let (server, _) = start().await;
    let (mut old, new) = (connect(&server).await, connect(&server).await);
    let paused = old.transaction().await.unwrap();
    assert_eq!(paused.execute(FENCE, &[&"job", &1i64]).await.unwrap(), 1);
    assert_eq!(timeout(DEADLINE, new.execute(FENCE, &[&"job", &3i64])).await.unwrap().unwrap(), 1);
    paused.commit().await.unwrap_err();
    assert_eq!(new.execute(FENCE, &[&"job", &1i64]).await.unwrap(), 0);

    for (key, token, may_read) in [("job", 2i64, false), ("job", 4, true), ("unwritten", 1, true)] {
        let row = new.query_one(sql_with("FOR SHARE")[0], &[&key, &token]).await.unwrap();
        assert_eq!(row.get::<_, bool>(0), may_read, "{key} with {token}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_scheduler_fires_each_tick_once_over_failovers() {
    let (server, cluster) = start().await;
    server.sql("INSERT INTO schedules VALUES ('report', '50 ms', now())");
    let ticks = || server.sql("SELECT count(*) FROM jobs").parse::<u32>().unwrap();
    for node in cluster.nodes() {
        let db = connect(&server).await;
        tokio::spawn(async move { scheduler::schedule(&node, &db, "report").await });
    }
    let token = || server.sql("SELECT token FROM schedules");
    for _ in 0..3 {
        let enough = ticks() + 10;
        until("it has fired", || ticks() >= enough);
        let before = token();
        let mut watch = cluster.node("n0").unwrap().watch_keys("").await.unwrap();
        let keys = watch.wait_for(|keys| !keys.is_empty()).await.unwrap();
        cluster.partition([keys.get("schedules/report").unwrap().holder()]).unwrap();
        until("another fires", || token() != before);
        cluster.heal();
    }
    let gaps = "SELECT DISTINCT gap FROM (SELECT tick - lag(tick) OVER (ORDER BY tick) AS gap FROM jobs) t";
    assert_eq!(server.sql(&format!("{gaps} WHERE gap IS NOT NULL")), "00:00:00.05");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_step_runs_once_though_its_first_replica_dies_and_none_goes_on_before_it() {
    const STEP: &str = "INSERT INTO jobs VALUES ('step', now()); SELECT pg_sleep(1)";
    let (server, cluster) = start().await;
    let (first, mut db) = (cluster.node("n2").unwrap(), connect(&server).await);
    let doomed = tokio::spawn(async move {
        step::run_once(
            &first,
            &mut db,
            "v2",
            "INSERT INTO jobs VALUES ('lost', now()); SELECT pg_sleep(5)",
        )
        .await
    });
    let sleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    until("the step has begun", || server.sql(sleepers) == "1");
    cluster.crash("n2").await.unwrap();
    doomed.abort();

    let replicas = ["n0", "n1", "n0"].map(async |name| {
        let mut db = connect(&server).await;
        // As a replica would be started again, if a busy machine costs it its lease.
        while step::run_once(&cluster.node(name).unwrap(), &mut db, "v2", STEP).await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        assert_eq!(server.sql("SELECT schedule FROM jobs"), "step");
    });
    timeout(DEADLINE, join_all(replicas)).await.unwrap();
}
