//! A verified election from your own tokio program.

use hustings::{Run, algorithms::Ghs};

#[tokio::main]
async fn main() -> Result<(), hustings::Error> {
    let report = Run::new(Ghs).topology("random:50,120".parse()?).seed(7).await?;
    println!(
        "{}: {:?} leads after {} messages",
        report.verdict, report.leader, report.messages.total
    );
    Ok(())
}
