use anyhow::{Result, ensure};
use hustings::service::Node;
use tokio_postgres::Client;

const FENCE: &str = include_str!("fence.sql");
const MARK: &str = "INSERT INTO steps_done VALUES ($1) ON CONFLICT DO NOTHING";

pub(crate) async fn run_once(node: &Node, db: &mut Client, step: &str, sql: &str) -> Result<()> {
    let guard = node.acquire(format!("steps/{step}")).await?;
    let (key, token) = (guard.key(), i64::try_from(guard.token())?);
    let transaction = db.transaction().await?;
    ensure!(transaction.execute(FENCE, &[&key, &token]).await? == 1, "{key} has a newer holder");
    if transaction.execute(MARK, &[&step]).await? == 1 {
        transaction.batch_execute(sql).await?;
    }
    Ok(transaction.commit().await?)
}
