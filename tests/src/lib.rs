//! What the integration tests share. The manual's samples are compiled here too.

mod manual;
mod varied;

use hustings::{Report, Run, Topology};

pub use self::varied::{topology_for, varied_run};

/// Parses a topology spec.
#[track_caller]
pub fn topology(spec: &str) -> Topology {
    spec.parse().unwrap_or_else(|refusal| panic!("{refusal}"))
}

/// Makes the run inline, and insists that the collector verified it.
#[track_caller]
pub fn verified(run: &Run) -> Report {
    expect_ok(run, run.inline())
}

/// Insists that the collector verified `run`, and otherwise says how to make it again.
#[track_caller]
pub fn expect_ok(run: &Run, outcome: Result<Report, hustings::Error>) -> Report {
    match outcome {
        Ok(report) if report.is_ok() => report,
        Ok(report) => panic!("{:?}\nreplay: {}", report.violations, run.command_line()),
        Err(error) => panic!("{error}\nreplay: {}", run.command_line()),
    }
}

/// The text with which `run` is refused.
#[track_caller]
pub fn refusal(run: &Run) -> String {
    match run.prepare() {
        Ok(_) => panic!("not refused: {}", run.command_line()),
        Err(refusal) => refusal.to_string(),
    }
}
