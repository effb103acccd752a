//! Three workers share a printer and a scanner, with no leader and no lock server.

use std::time::Duration;

use hustings::service::{Cluster, Error, Node};

async fn work(node: Node, devices: &[&str]) -> Result<(), Error> {
    for job in 1..=2 {
        let _guard = node.lock(devices).await?;
        println!("{} takes the {} for job {job}", node.name(), devices.join(" and "));
        tokio::time::sleep(Duration::from_millis(50)).await;
        println!("{} is done", node.name());
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cluster = Cluster::builder(&"path:3".parse()?)
        .names(["billing", "copying", "archive"])
        .resource("printer", ["billing", "copying"])
        .resource("scanner", ["copying", "archive"])
        .start()?;
    let (billing, copying) = (cluster.node("billing")?, cluster.node("copying")?);

    // Billing and the archive can work at the same time. Copying needs both devices at once.
    tokio::try_join!(
        work(billing.clone(), &["printer"]),
        work(copying.clone(), &["printer", "scanner"]),
        work(cluster.node("archive")?, &["scanner"]),
    )?;

    let _printer = billing.lock(["printer"]).await?;
    println!("billing keeps the printer");
    if let Err(error) = copying.lock_timeout(["printer"], Duration::from_millis(100)).await {
        println!("copying: {error}");
    }
    Ok(())
}
