use hustings_service::Cluster;

#[tokio::main]
pub(crate) async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cluster = Cluster::in_process(&"complete:3".parse()?)?;
    let (n0, n1) = (cluster.node("n0")?, cluster.node("n1")?);

    let guard = n0.acquire("ledger").await?;
    println!("n0 has the key, with token {}", guard.token());
    if n1.try_acquire("ledger").await.is_err() {
        println!("n1 cannot have it yet");
    }

    drop(guard);
    let guard = n1.acquire("ledger").await?;
    println!("n1 has the key, with token {}", guard.token());
    Ok(())
}
