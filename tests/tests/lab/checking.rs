//! The exhaustive checker, and the replay of what it finds.

mod catalogue;
mod faulty;
mod schedules;
mod steering;

use hustings::check::{Check, Counterexample, Verdict};
use hustings::{AnyAlgorithm, Run, Schedule};
use tests::topology;

pub(crate) fn on(algorithm: impl Into<AnyAlgorithm>, spec: &str) -> Run {
    Run::new(algorithm).topology(topology(spec)).seed(1)
}

pub(crate) fn trace_of(run: &Run) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let _verdict = run.prepare().unwrap().trace(file.reopen().unwrap()).inline().unwrap();
    std::fs::read_to_string(file).unwrap()
}

/// A run that knows only its algorithm and `trace`.
pub(crate) fn replay(
    algorithm: impl Into<AnyAlgorithm>,
    trace: &str,
) -> Result<hustings::Report, String> {
    let replay = || Run::new(algorithm).schedule(&Schedule::read(trace.as_bytes())?)?.inline();
    replay().map_err(|error| error.to_string())
}

/// Insists on a counterexample that tells of `violation`, and whose trace replays to the same.
#[track_caller]
pub(crate) fn violated(
    algorithm: impl Into<AnyAlgorithm>,
    check: Check,
    violation: &str,
) -> Counterexample {
    let findings = check.execute().unwrap();
    assert_eq!(findings.verdict, Verdict::Violated);
    let found = findings.counterexample.unwrap();
    assert!(found.violations.iter().any(|each| each.contains(violation)), "{found}");
    assert_eq!(replay(algorithm, &trace_of(&found.replay())).unwrap().violations, found.violations);
    found
}

/// Insists that nothing goes wrong, and gives the number of states.
#[track_caller]
pub(crate) fn states(check: Check) -> u64 {
    let findings = check.execute().unwrap();
    let story = findings.counterexample.as_ref().map(ToString::to_string).unwrap_or_default();
    assert!(findings.is_ok(), "{} is {}\n{story}", findings.algorithm, findings.verdict);
    findings.states
}
