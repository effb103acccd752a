//! The ring elections: exact costs, chances, refusals, and the mistakes that each invites.

mod anonymous;
mod asynchronous;
mod by_hand;
mod counts;
mod synchronous;

use hustings::{AnyAlgorithm, Ids, Report, Run, catalogue};
use tests::topology;

fn named(name: &str) -> AnyAlgorithm {
    catalogue::find(name).unwrap()
}

fn on_ring(algorithm: impl Into<AnyAlgorithm>, nodes: usize) -> Run {
    Run::new(algorithm).topology(topology(&format!("ring:{nodes}"))).seed(0)
}

fn with_ids(algorithm: impl Into<AnyAlgorithm>, ids: &[u64]) -> Run {
    on_ring(algorithm, ids.len()).ids(Ids::List(ids.to_vec()))
}

/// The reports of `run` under so many seeds, verified or not.
fn reports(run: Run, seeds: u64) -> impl Iterator<Item = Report> {
    (0..seeds).map(move |seed| run.clone().seed(seed).inline().unwrap())
}
