use std::time::Duration;

use anyhow::Result;
use hustings::service::{Lease, Node};
use tokio_postgres::Client;

const FIRE: &str = "
    WITH fired AS (
        UPDATE schedules SET next_tick = next_tick + every, token = $2
        WHERE name = $1 AND token <= $2 AND next_tick <= now()
        RETURNING next_tick - every AS tick)
    INSERT INTO jobs SELECT $1, tick FROM fired";

pub(crate) async fn schedule(node: &Node, db: &Client, name: &str) -> Result<()> {
    let fire_ticks = |lease: Lease| async move {
        loop {
            if db.execute(FIRE, &[&name, &i64::try_from(lease.token())?]).await? == 0 {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    };
    node.key(format!("schedules/{name}")).while_held(fire_ticks).await?
}
