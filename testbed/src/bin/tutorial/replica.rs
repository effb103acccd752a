use std::error::Error;
use std::time::Duration;

use hustings_service::Node;
use tokio::process::Command;

/// Adds a row unless the table has seen a higher token, and says whether it did.
async fn write(token: u64) -> Result<bool, Box<dyn Error>> {
    let sql = format!(
        "CREATE TABLE IF NOT EXISTS ledger (token INTEGER);
         INSERT INTO ledger SELECT {token}
         WHERE NOT EXISTS (SELECT * FROM ledger WHERE token > {token});
         SELECT changes();"
    );
    let ran = Command::new("sqlite3").args(["ledger.db", ".timeout 5000", &sql]).output().await?;
    if !ran.status.success() {
        return Err(String::from_utf8_lossy(&ran.stderr).into());
    }
    Ok(ran.stdout.starts_with(b"1"))
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [name, address, peer, peer_address] = &arguments[..] else {
        return Err("give NAME ADDRESS PEER PEER_ADDRESS".into());
    };
    let node = Node::builder(name)
        .listen(address)
        .peer(peer, peer_address)
        .voters(["a", "b", "c"])
        .data_dir(format!("state/{name}"))
        .start()
        .await?;

    loop {
        println!("waiting for the key");
        let guard = node.acquire("ledger").await?;
        while write(guard.token()).await? {
            println!("wrote with token {}", guard.token());
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        println!("the table refused token {}", guard.token());
    }
}
