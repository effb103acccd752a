//! What a conquered node saves by keeping its subtree: nothing with one initiator, and about half
//! with many on a dense graph.

use hustings::algorithms::{EchoAdoption, EchoExtinction};
use hustings::{AnyAlgorithm, Error, Initiators, Run};

const RUNS: u64 = 30;

fn main() -> Result<(), Error> {
    println!("Mean messages of {RUNS} runs on 64 nodes\n");
    println!(
        "{:<14} {:>10} {:>10} {:>8} {:>6}",
        "network", "initiators", "extinction", "adoption", "saved"
    );
    for network in ["ring:64", "tree:64", "grid:8x8", "random:64,600"] {
        for initiators in [1, 8, 64] {
            let extinction = mean_messages(EchoExtinction.into(), network, initiators)?;
            let adoption = mean_messages(EchoAdoption.into(), network, initiators)?;
            let saved = 100.0 * (1.0 - adoption / extinction);
            println!(
                "{network:<14} {initiators:>10} {extinction:>10.0} {adoption:>8.0} {saved:>5.0}%"
            );
        }
    }
    Ok(())
}

fn mean_messages(algorithm: AnyAlgorithm, network: &str, initiators: usize) -> Result<f64, Error> {
    let run = Run::new(algorithm).topology(network.parse()?).seed(1);
    let summary = run.initiators(Initiators::Count(initiators)).sweep(RUNS).execute()?;
    assert!(summary.is_ok(), "{:?}", summary.failures);
    Ok(summary.messages.mean)
}
