//! `hustings grade`

use std::io::{self, Write};
use std::process::ExitCode;

use hustings::report::Grade;
use hustings::{AnyAlgorithm, Program};

use crate::options::AlgorithmParser;
use crate::output::{self, Out};

const FAILURES_SHOWN: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The algorithm whose needs, promises and bound on messages the program is held to
    #[arg(value_parser = AlgorithmParser, hide_possible_values = true)]
    algorithm: AnyAlgorithm,

    /// The program: a command that answers a line of JSON with a line of JSON
    #[arg(long, value_name = "COMMAND")]
    exec: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let grade = Program::start(&self.exec)?.grade(self.algorithm)?;
        output::present(&grade, self.json, describe)?;
        Ok(output::exit_code(grade.passed))
    }
}

fn describe(Grade { algorithm, trials, .. }: &Grade, out: &mut Out) -> io::Result<()> {
    let failed: Vec<_> = trials.iter().filter(|trial| trial.has_failed()).collect();
    match failed.len() {
        0 => writeln!(out, "passed: as {algorithm}, none of {} trials failed\n", trials.len())?,
        count => writeln!(out, "failed: as {algorithm}, {count} of {} trials\n", trials.len())?,
    }
    let rows = trials.iter().map(|trial| [trial.name.clone(), trial.verdict.clone()]);
    writeln!(out, "{}", output::table(["trial", "verdict"], &[], rows))?;
    for trial in failed.iter().take(FAILURES_SHOWN) {
        let reasons = output::plain(&trial.violations.join("; "));
        writeln!(out, "\n{}: {reasons}\n  {}", trial.name, trial.replay)?;
    }
    if !failed.is_empty() {
        writeln!(out, "\nAdd `--html run.html` to a `run` or a `check` to watch it step by step.")?;
    }
    Ok(())
}
