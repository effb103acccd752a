//! Making a failure as small as it will go: fewer nodes, faults and starters, and then fewer steps.

mod settings;
mod steps;

use serde::Serialize;

use crate::counterexample::Counterexample;
use crate::{Program, Report, Run, Verdict};

/// How many steps of the nodes each part of the search may spend. That bounds its time and, unlike
/// a clock, gives the same result on every machine.
const EFFORT: u64 = 400_000;
const EFFORT_FOR_A_PROGRAM: u64 = 30_000;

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

/// The smallest failure like that of `run`, unless that does not fail.
pub(crate) fn shrink(run: &Run) -> Option<Smallest> {
    let run = run.clone().unaudited();
    let report = run.inline().ok()?;
    let effort = if run.algorithm.0.program().is_some() { EFFORT_FOR_A_PROGRAM } else { EFFORT };
    let mut search = Search { symptom: symptom(report.violations.first()?), effort, run, report };
    search.fewer_nodes();
    search.fewer_starters();
    search.fewer_faults();
    let schedule = search.fewest_steps();

    let Report { topology, nodes, initiators, faults, verdict, violations, .. } = search.report;
    let (replay, steps) = (search.run.command_line(), schedule.as_ref().map(|it| it.steps.len()));
    Some(Smallest {
        topology,
        nodes,
        initiators,
        faults,
        verdict,
        violations,
        replay,
        steps,
        schedule,
    })
}

struct Search {
    /// What must stay wrong. Without this, any failure would shrink to some trivial other one.
    symptom: Vec<String>,
    effort: u64,
    /// The smallest failure so far.
    run: Run,
    report: Report,
}

impl Search {
    /// The report of `run`, at a cost in `effort`. One that is refused or meets an error uses it up.
    fn attempt(&self, run: &Run, effort: &mut u64) -> Option<Report> {
        let report = run.inline().ok();
        run.algorithm.0.program().into_iter().for_each(Program::forgive);
        let cost = |report: &Report| 2 * report.messages.total + report.nodes as u64;
        *effort = effort.saturating_sub(report.as_ref().map_or(u64::MAX, cost));
        report
    }

    fn has_symptom(&self, report: &Report) -> bool {
        report.violations.iter().any(|violation| symptom(violation) == self.symptom)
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

/// A violation without its particulars: the numbers, the labels, and the words that go with a count.
fn symptom(violation: &str) -> Vec<String> {
    const COUNTING: [&str; 8] = ["node", "nodes", "link", "links", "and", "more", "was", "were"];
    let unlabelled = violation.split('(').map(|part| part.rsplit(')').next().unwrap_or(part));
    let words = unlabelled.flat_map(|part| part.split([' ', ',', ':']));
    let is_particular = |word: &str| word.contains(char::is_numeric) || COUNTING.contains(&word);
    words.filter(|word| !word.is_empty() && !is_particular(word)).map(str::to_owned).collect()
}
