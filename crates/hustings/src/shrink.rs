//! Making a failure as small as it will go: fewer nodes, faults and starters, and then fewer steps.

mod settings;
mod steps;

use hustings_core::BreachKind;
use hustings_metrics::Cause;
use serde::Serialize;

use crate::counterexample::Counterexample;
use crate::error::FailedRun;
use crate::{Clock, Error, ProgramError, Report, Run, Verdict};

/// As many steps of a program take as long as starting it again.
const COST_OF_A_RESTART: u64 = 500;

/// How many steps of the nodes each part of the search may spend. That bounds its time and, unlike
/// a clock, gives the same result on every machine.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// In runs from a seed.
    runs: u64,
    /// In replays. These do not wait for a program, whose answers are remembered.
    replays: u64,
}

impl Effort {
    /// For where many failures are told, or nobody has asked for a search.
    pub(crate) const BRIEF: Self = Self { runs: 3_000, replays: 100_000 };

    pub(crate) fn usual(run: &Run) -> Self {
        let runs = if run.algorithm.0.program().is_some() { 30_000 } else { 400_000 };
        Self { runs, replays: 1_000_000 }
    }
}

/// The smallest run that was found to fail in the same way as a [`Sweep`](crate::Sweep)'s first failure.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Smallest {
    /// The topology's spec, or the path of its file.
    pub topology: String,
    /// How many nodes it has.
    pub nodes: usize,
    /// How many started by themselves.
    pub initiators: usize,
    /// Its faults, as in a [`Report`].
    pub faults: Vec<String>,
    /// Its verdict.
    pub verdict: Verdict,
    /// The reasons for it.
    pub violations: Vec<String>,
    /// The command that makes it again.
    pub replay: String,
    /// How many steps the `schedule` has.
    pub steps: Option<usize>,
    /// Just those of its steps that the failure needs, unless it is synchronous or too long to tell.
    pub schedule: Option<Counterexample>,
}

/// The smallest failure like that of `run`, unless that does not fail or cannot be made again.
pub(crate) fn shrink(run: &Run, effort: Effort) -> Option<Smallest> {
    Some(Search::finished(run, effort)?.smallest())
}

pub(crate) struct Search {
    /// What must stay wrong. Without this, any failure would shrink to some trivial other one.
    pub(crate) cause: Cause,
    effort: Effort,
    /// The smallest failure so far.
    pub(crate) run: Run,
    report: Report,
    schedule: Option<Counterexample>,
}

impl Search {
    /// The search from the most telling flaw of `run`, once it is over.
    pub(crate) fn finished(run: &Run, effort: Effort) -> Option<Self> {
        let run = Some(run.clone().unaudited()).filter(|run| run.clock == Clock::Virtual)?;
        let report = run.inline().or_else(Error::into_report).ok()?;
        let cause = *report.causes.iter().min()?;
        let mut search = Self { cause, effort, run, report, schedule: None };
        // A schedule has no settings to change, and each new hang, which a judge's failure may be,
        // would have to be waited out.
        let is_slow = matches!(cause, Cause::Breach(BreachKind::Hang | BreachKind::Judge));
        if search.run.script.is_none() && !is_slow {
            search.fewer_nodes();
            search.plainer_network();
            search.fewer_starters();
            search.fewer_faults();
            search.schedule = search.fewest_steps();
        }
        if search.schedule.is_none()
            && (search.run.script.is_some() || matches!(cause, Cause::Breach(_)))
        {
            search.schedule = Counterexample::of(search.run.clone()).ok();
        }
        search.schedule.take_if(|schedule| !schedule.causes.contains(&cause));
        Some(search)
    }

    pub(crate) fn smallest(self) -> Smallest {
        let Self { run, report, schedule, .. } = self;
        let Report { topology, nodes, initiators, faults, verdict, violations, .. } = report;
        let (replay, steps) = (run.command_line(), schedule.as_ref().map(|it| it.steps.len()));
        Smallest {
            topology,
            nodes,
            initiators,
            faults,
            verdict,
            violations,
            replay,
            steps,
            schedule,
        }
    }

    /// The report of `run`, at a cost in `effort`. One that is refused or hangs uses it up.
    fn attempt(&self, run: &Run, effort: &mut u64) -> Option<Report> {
        let report = run.inline().or_else(Error::into_report).ok();
        let cost = |report: &Report| {
            let steps = 2 * report.messages.total + report.nodes as u64;
            match report.causes.first() {
                Some(Cause::Breach(
                    BreachKind::Hang | BreachKind::Judge | BreachKind::Deadline,
                )) => u64::MAX,
                Some(Cause::Breach(kind)) if kind.is_error() => steps + COST_OF_A_RESTART,
                _ => steps,
            }
        };
        *effort = effort.saturating_sub(report.as_ref().map_or(u64::MAX, cost));
        report
    }

    fn has_symptom(&self, report: &Report) -> bool {
        report.causes.contains(&self.cause)
    }

    /// Takes `run` for the smallest if it fails alike, under its own seed or one of the next `seeds`.
    fn adopt(&mut self, mut run: Run, seeds: u64, effort: &mut u64) -> bool {
        for _ in 0..seeds {
            if *effort == 0 {
                break;
            }
            if let Some(report) = self.attempt(&run, effort).filter(|it| self.has_symptom(it)) {
                (self.run, self.report) = (run, report);
                return true;
            }
            run.seed = run.seed.wrapping_add(1);
        }
        false
    }
}

impl ProgramError {
    /// Searches for the smallest run that ends likewise, and tells its steps. From now on the
    /// program's stderr is kept from the terminal, since it will fail many times. There is no such
    /// search if it was a judge that failed.
    pub fn smallest(&self) -> Option<Smallest> {
        let FailedRun { run, replay, .. } = &**self.run.as_ref()?;
        run.algorithm.0.program().filter(|_| self.breach.kind != BreachKind::Judge)?.hush();
        let mut smallest = shrink(run, Effort::BRIEF)?;
        if run.script.is_some() {
            smallest.replay = replay.clone().unwrap_or_default();
        }
        Some(smallest)
    }
}
