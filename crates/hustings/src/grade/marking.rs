//! Running and marking one trial.

use hustings_core::{Breach, BreachKind, Script};
use hustings_metrics::{Cause, Flaw};
use web_time::Instant;

use super::{GradedTrial, Method, PlannedTrial};
use crate::check::{Check, Counterexample};
use crate::sweep::{ErrorRate, NO_OUTPUT};
use crate::{Error, Report, Run};

const MOST_STATES: u64 = 100_000;
const MOST_MEMORY: usize = 256 << 20;

pub(super) enum Outcome {
    Passed,
    /// A check found nothing, but did not try everything.
    Incomplete,
    Failed(Box<Failure>),
}

/// Why a trial failed.
#[derive(Clone)]
pub(super) struct Failure {
    pub(super) cause: Cause,
    pub(super) verdict: String,
    pub(super) violations: Vec<String>,
    pub(super) notes: Vec<String>,
    pub(super) stderr: String,
    /// The run that shows it.
    pub(super) run: Option<Run>,
    /// The command that makes that run, or finds it.
    pub(super) replay: Option<String>,
    /// What a command needs beside a run's own options, to read its network.
    pub(super) file_options: String,
}

impl Failure {
    pub(super) fn of_flaw(Flaw { cause, words }: Flaw, verdict: &str) -> Self {
        let (notes, stderr, run, replay, file_options) = Default::default();
        let (verdict, violations) = (verdict.to_owned(), vec![words]);
        Self { cause, verdict, violations, notes, stderr, run, replay, file_options }
    }

    pub(super) fn of_breach(breach: &Breach) -> Self {
        let flaw = Cause::Breach(breach.kind).told(&breach.words);
        Self { stderr: breach.stderr.clone(), ..Self::of_flaw(flaw, "error") }
    }

    fn of_run(run: &Run, report: Report) -> Self {
        let cause = *report.causes.iter().min().expect("a run that fails has a reason");
        Self {
            violations: report.violations,
            run: Some(run.clone()),
            replay: Some(run.command_line()),
            ..Self::of_flaw(cause.told(""), &report.verdict.to_string())
        }
    }

    fn of_error(error: Error) -> Self {
        match error {
            Error::Program(error) => Self {
                replay: error.replay().map(str::to_owned),
                run: error.run.map(|failed| failed.run),
                ..Self::of_breach(&error.breach)
            },
            // The trials were admitted before, so only what the program does can be refused now.
            other => {
                Self::of_flaw(Cause::Breach(BreachKind::Contract).told(other.to_string()), "error")
            }
        }
    }

    pub(super) fn marked(
        self,
        name: &str,
        out_of: f64,
        replay: String,
    ) -> (GradedTrial, Option<Self>) {
        let (verdict, violations) = (self.verdict.clone(), self.violations.clone());
        (
            GradedTrial { name: name.to_owned(), verdict, points: 0.0, out_of, violations, replay },
            Some(self),
        )
    }
}

impl PlannedTrial {
    pub(super) fn make(&self, deadline: Instant) -> Outcome {
        let made = match self.method {
            Method::Runs(runs) => self.sweep(runs, None, deadline),
            Method::Mean { runs, ours } => self.sweep(runs, Some(ours), deadline),
            Method::Check => self.search(deadline),
        };
        made.unwrap_or_else(Outcome::Failed)
    }

    /// Its row in a grade, and why it failed if it did.
    pub(super) fn marked(&self, outcome: Outcome) -> (GradedTrial, Option<Failure>) {
        let own = match self.method {
            Method::Runs(_) => self.run.command_line(),
            Method::Mean { runs, .. } => format!("{} --runs {runs}", self.run.command("sweep")),
            Method::Check => self.check().command_line(),
        };
        let verdict = match outcome {
            Outcome::Passed => "ok",
            Outcome::Incomplete => "incomplete",
            Outcome::Failed(mut failure) => {
                let replay = failure.replay.clone().filter(|_| failure.cause != Cause::Mean);
                // A program that did not start has no command of its own.
                let own =
                    if self.run.algorithm.0.program().is_some() { own } else { String::new() };
                failure.file_options.clone_from(&self.file_options);
                return failure.marked(
                    &self.name,
                    self.points,
                    replay.unwrap_or(own) + &self.file_options,
                );
            }
        };
        let trial = GradedTrial {
            name: self.name.clone(),
            verdict: verdict.to_owned(),
            points: self.points,
            out_of: self.points,
            violations: Vec::new(),
            replay: own + &self.file_options,
        };
        (trial, None)
    }

    /// Makes the `runs` until one fails. Together they may cost three times the messages of `ours`.
    fn sweep(
        &self,
        runs: u64,
        ours: Option<u64>,
        deadline: Instant,
    ) -> Result<Outcome, Box<Failure>> {
        let spec = self.run.algorithm.spec();
        let (epsilon, mut lacks_output) = (spec.error_rate, spec.is_about_outputs());
        let (mut ties, mut messages) = (0, 0);
        for index in 0..runs {
            in_time(deadline)?;
            let run = self.run.clone().seed(self.run.seed.wrapping_add(index));
            let report = run.inline().map_err(Failure::of_error)?;
            messages += report.messages.total;
            lacks_output &= report.outputs.is_none();
            // A Monte Carlo algorithm may tie, as often as its chance of that can explain.
            if epsilon > 0.0 && report.leaders > 1 {
                ties += 1;
                if !ErrorRate::new(ties, runs, epsilon).plausible {
                    let made = index + 1;
                    let note = format!(
                        "{ties} of {made} runs had several leaders, where the chance may be {epsilon}."
                    );
                    return Err(
                        Failure { notes: vec![note], ..Failure::of_run(&run, report) }.into()
                    );
                }
            } else if !report.is_ok() {
                return Err(Failure::of_run(&run, report).into());
            }
            if let Some(ours) = ours.filter(|&ours| messages > Method::SLACK * ours) {
                let words = format!(
                    "too many messages on random ids: {} a run, where {} sends {} and {} times that is allowed",
                    messages / (index + 1),
                    report.algorithm,
                    ours / runs,
                    Method::SLACK
                );
                let replay = Some(run.command_line());
                return Err(Failure {
                    replay,
                    ..Failure::of_flaw(Cause::Mean.told(words), "violated")
                }
                .into());
            }
        }
        if lacks_output {
            Err(without_output(self.run.command_line()))
        } else {
            Ok(Outcome::Passed)
        }
    }

    pub(super) fn check(&self) -> Check {
        let check = self.run.clone().check().states(self.run.budget.unwrap_or(MOST_STATES));
        let check = check.memory(MOST_MEMORY);
        if self.run.algorithm.spec().endless.is_some() { check.terms(1) } else { check }
    }

    fn search(&self, deadline: Instant) -> Result<Outcome, Box<Failure>> {
        in_time(deadline)?;
        let check = self.check();
        let found = check.execute().map_err(Failure::of_error)?;
        match found.counterexample {
            None if found.is_ok() => Ok(Outcome::Passed),
            None if !found.violations.is_empty() => Err(without_output(check.command_line())),
            Some(counterexample) if !needs_endless_bad_luck(&counterexample) => {
                let report = counterexample.run.inline().map_err(Failure::of_error)?;
                let failure = Failure::of_run(&counterexample.run, report);
                Err(Failure { replay: Some(check.command_line()), ..failure }.into())
            }
            _ => Ok(Outcome::Incomplete),
        }
    }
}

fn without_output(replay: String) -> Box<Failure> {
    let flaw = Cause::NoOutput.told(NO_OUTPUT);
    Failure { replay: Some(replay), ..Failure::of_flaw(flaw, "stalled") }.into()
}

/// Answers that are remembered take no notice of the deadline.
fn in_time(deadline: Instant) -> Result<(), Box<Failure>> {
    match Instant::now() < deadline {
        true => Ok(()),
        false => {
            Err(Failure::of_flaw(Cause::Breach(BreachKind::Deadline).told(""), "timeout").into())
        }
    }
}

/// A cycle in which nodes draw the same numbers again and again has no chance of lasting. Ours end
/// the search by reporting their rounds, but a problem does not ask for that.
fn needs_endless_bad_luck(counterexample: &Counterexample) -> bool {
    let cycle = |script: &Script| {
        Some(script.moves[script.cycle_from?..].iter().any(|it| !it.draws.is_empty()))
    };
    counterexample.run.script.as_deref().and_then(cycle).unwrap_or(false)
}
