//! Telling of a run that failed, step by step.

use std::fmt::Write;

use anyhow::anyhow;
use hustings::Error;
use hustings::report::{Counterexample, Smallest};

use crate::output::{counted, plain};
use crate::output_file::Outputs;

const STEPS_SHOWN: usize = 40;

/// The size of the `smallest` failure, its last steps, and what is wrong.
pub(crate) fn describe(smallest: &Smallest) -> String {
    let Smallest { topology, nodes, initiators, faults, steps, .. } = smallest;
    let sizes = [(*nodes, "node"), (*initiators, "initiator"), (faults.len(), "fault")];
    let sizes = sizes.into_iter().chain(steps.map(|steps| (steps, "step")));
    let sizes: Vec<_> = sizes.map(|(count, noun)| counted(count, noun)).collect();
    let story = match &smallest.schedule {
        Some(schedule) if schedule.steps.len() <= STEPS_SHOWN => schedule.to_string(),
        Some(schedule) => format!("{schedule:.*}", STEPS_SHOWN / 4),
        None => format!("{}: {}", smallest.verdict, plain(&smallest.violations.join("; "))),
    };
    format!("smallest failure, on {topology}: {}\n\n{story}", sizes.join(", "))
}

/// Writes the trace and the page of `counterexample`.
pub(crate) fn record(counterexample: &Counterexample, outputs: Outputs) -> anyhow::Result<()> {
    match outputs.attach(counterexample.replay().prepare()?).inline() {
        Ok(_) | Err(Error::Program(_)) => Ok(outputs.finish()?),
        Err(error) => Err(error.into()),
    }
}

/// Adds to a program's failure its seed, its steps and the way to its page. Those steps go to any
/// `outputs`. A command needs the `file_options` to read its network.
pub(crate) fn explained(
    error: Error,
    file_options: &str,
    outputs: Option<Outputs>,
) -> anyhow::Error {
    let Error::Program(error) = error else { return error.into() };
    let mut text = error.to_string();
    if !error.stderr().is_empty() {
        let _ = write!(text, "\n\nIts stderr ended:\n{}", error.stderr());
    }
    let Some(seed) = error.seed() else { return anyhow!(text) };
    let _ = write!(text, "\nseed: {seed}");
    let mut replay = error.replay().map(str::to_owned);
    if let Some(replay) = &replay {
        let _ = write!(text, "\nreplay: {replay}{file_options}");
    }
    if let Some(smallest) = error.smallest() {
        let _ = write!(text, "\n\n{}", describe(&smallest));
        if let Some(Err(unwritten)) = smallest.schedule.zip(outputs).map(|(it, to)| record(&it, to))
        {
            let _ = write!(text, "\nerror: {unwritten:#}");
        }
        replay = replay.and(Some(smallest.replay));
    }
    if let Some(replay) = replay {
        let _ = write!(text, "\nwatch it: {replay}{file_options} --html failure.html");
    }
    anyhow!(text)
}
