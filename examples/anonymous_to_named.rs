//! From anonymous nodes to a leader, to names, to an algorithm that needs ids; and what the names
//! would cost if each took an election of its own.

use hustings::algorithms::{EchoAdoption, ItaiRodehEcho, NameIntervals, Then};
use hustings::{AnyAlgorithm, Error, Initiators, Report, Run, Topology};

const NETWORK: &str = "random:40,100";

#[tokio::main]
async fn main() -> Result<(), Error> {
    let network: Topology = NETWORK.parse()?;
    let run = |algorithm: AnyAlgorithm| Run::new(algorithm).topology(network.clone()).seed(7);

    let election = ItaiRodehEcho::default();
    let naming = Then::from_leader(election, NameIntervals);
    let by_ids = Then::with_names(naming.clone(), EchoAdoption);

    println!("Messages in all, on {NETWORK}, whose nodes know only how many they are:\n");
    show("elect a leader by chance", &run(election.into()).await?);
    show("... which names every node", &run(naming.into()).await?);
    show("... and elect by those names", &run(by_ids.into()).await?);

    // The i-th winner is called i, and only relays from then on.
    let mut unnamed: Vec<u64> = (0..network.nodes() as u64).collect();
    let mut messages = 0;
    for name in 0..network.nodes() as u64 {
        let candidates = Initiators::Ids(unnamed.clone());
        let report = run(election.into()).initiators(candidates).seed(name).await?;
        assert!(report.is_ok(), "{:?}", report.violations);
        unnamed.retain(|&node| Some(node) != report.leader);
        messages += report.messages.total;
    }
    println!("\n{messages:>7}  name every node by an election of its own");
    Ok(())
}

fn show(step: &str, report: &Report) {
    assert!(report.is_ok(), "{:?}", report.violations);
    println!("{:>7}  {step}", report.messages.total);
}
