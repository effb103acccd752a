//! Only one replica runs the job. When it dies the job moves, and its late write is refused.

use std::sync::Mutex;
use std::time::Duration;

use hustings::service::{Cluster, Error, Lease, Node};

/// Stands for a database that checks fencing tokens.
#[derive(Default)]
struct Store {
    highest_token: Mutex<u64>,
}

impl Store {
    fn write(&self, writer: &str, token: u64) -> bool {
        let mut highest = self.highest_token.lock().unwrap();
        *highest = token.max(*highest);
        let accepted = token == *highest;
        let verdict = if accepted { "accepted" } else { "refused" };
        println!("{writer} writes with token {token}: {verdict}");
        accepted
    }
}

async fn job(node: &Node, lease: Lease, store: &Store) {
    for _ in 0..4 {
        store.write(node.name(), lease.token());
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cluster = Cluster::builder(&"complete:3".parse()?).names(["a", "b", "c"]).start()?;
    let (a, b, store) = (cluster.node("a")?, cluster.node("b")?, Store::default());

    let first = a.while_leader(|lease| job(&a, lease, &store));
    let second = async {
        let old_token = b.wait_for(|seen| seen.leader() == Some("a")).await?.token();
        tokio::time::sleep(Duration::from_millis(150)).await;
        println!("a dies");
        cluster.crash("a").await?;
        b.while_leader(|lease| job(&b, lease, &store)).await?;
        Ok::<_, Error>(old_token)
    };
    let (_, old_token) = tokio::join!(first, second);

    println!("a write that a sent before it died arrives at last");
    assert!(!store.write("a", old_token?.expect("a leader has a token")));
    cluster.shutdown().await;
    Ok(())
}
