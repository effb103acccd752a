//! Holding a program to an algorithm of the catalogue, in many ways.
//!
//! Random runs alone grade badly: on random ids a quadratic election stays within the bound of a
//! good one. So the trials include the worst layouts, at a size where the two are far apart.

use std::time::Duration;

use hustings_core::{Shape, Starters, Timing};
use serde::Serialize;

use crate::{AnyAlgorithm, Delay, Error, Ids, Initiators, Ports, Program, Run, Topology, Verdict};

const SECOND: Duration = Duration::from_secs(1);
const MS: Duration = Duration::from_millis(1);
const MOST_STATES: u64 = 300_000;

/// What [`Program::grade`] found. Serialised, it is the JSON of `hustings grade`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Grade {
    /// The algorithm that the program was held to.
    pub algorithm: &'static str,
    /// Whether no trial failed.
    pub passed: bool,
    /// The trials, the small ones first. One in which the program breaks its contract is the last.
    pub trials: Vec<GradedTrial>,
}

/// One of the trials of a [`Grade`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GradedTrial {
    /// What it tries, and on which network.
    pub name: String,
    /// That of its first run that failed, or `ok`. It is `error` if the program broke its contract,
    /// and `incomplete`, which is no failure, if a check ran out of states.
    pub verdict: String,
    /// The reasons for a failure.
    pub violations: Vec<String>,
    /// The command that shows it.
    pub replay: String,
}

impl GradedTrial {
    /// Whether it counts against the program.
    pub fn has_failed(&self) -> bool {
        !self.violations.is_empty()
    }

    fn new(name: String, verdict: impl ToString, violations: Vec<String>, replay: String) -> Self {
        Self { name, verdict: verdict.to_string(), violations, replay }
    }
}

impl Program {
    /// [Holds](Self::held_to) it to `entry` on networks of several sizes, with the worst layouts of
    /// ids, few and many initiators, slow links, and a small check. The result is always the same.
    pub fn grade(self, entry: AnyAlgorithm) -> Result<Grade, Error> {
        let (program, algorithm) = (self.held_to(entry.clone())?, entry.spec().name);
        let base = Run::new(program.clone()).seed(1).unaudited();
        let mut trials = Vec::new();
        for (name, run, seeds) in trials_of(&base) {
            // The entry's own needs say which of the trials apply.
            if (Run { algorithm: entry.clone(), ..run.clone() }).prepare().is_ok()
                && program.error().is_none()
            {
                trials.push(sweep(name, run, seeds));
            }
        }
        if program.error().is_none() {
            let impurity = program.audit();
            let is_pure = impurity.is_none();
            let verdict = if is_pure { Verdict::Ok } else { Verdict::Violated };
            let (name, replay) = (
                "the same answers from a fresh process",
                format!("hustings grade {}", program.arguments()),
            );
            trials.push(GradedTrial::new(
                name.to_owned(),
                verdict,
                Vec::from_iter(impurity),
                replay,
            ));
            trials.extend(is_pure.then(|| check(&base)).flatten());
        }
        Ok(Grade { algorithm, passed: !trials.iter().any(GradedTrial::has_failed), trials })
    }
}

/// A network of about this many `nodes`, of the family of the algorithm's example.
fn network(base: &Run, nodes: usize) -> Option<Topology> {
    Topology::near(base.algorithm.spec().example.split(':').next()?, nodes).ok()
}

/// Each trial: its name, its first run, and how many seeds it takes.
fn trials_of(base: &Run) -> Vec<(String, Run, u64)> {
    let spec = base.algorithm.spec();
    let mut trials: Vec<(String, Run, u64)> = Vec::new();
    let mut add = |what: &str, nodes, seeds, adjust: &dyn Fn(Run) -> Run| {
        let Some(topology) = network(base, nodes) else { return };
        let name = format!("{what} on {topology}");
        if trials.iter().all(|trial| trial.0 != name) {
            trials.push((name, adjust(base.clone().topology(topology)), seeds));
        }
    };
    if spec.endless.is_some() {
        for nodes in [3, 4, 5] {
            add("no faults", nodes, 10, &|run| run);
        }
        add("a crash of the leader", 5, 10, &|run| run.crash("leader", SECOND));
        add("a crash and a restart", 3, 10, &|run| {
            run.crash("leader", SECOND).restart("leader", 2 * SECOND)
        });
        // An algorithm that takes silence for a crash is not meant for lost messages.
        for nodes in [3, 4, 5].into_iter().filter(|_| spec.timing != Timing::Timeouts) {
            add("chaos", nodes, 40, &Run::chaos);
        }
        return trials;
    }
    for nodes in [3, 4, 5, 8, 16] {
        add("random runs", nodes, 10, &|run| run);
    }
    for count in [1, 2, 5].into_iter().filter(|_| spec.starters == Starters::Any) {
        let name = format!("{count} initiator{}", if count == 1 { "" } else { "s" });
        add(&name, 8, 10, &|run| run.initiators(Initiators::Count(count)));
    }
    add("late starts", 8, 20, &|run| run.stagger(20 * MS));
    add("shuffled ports", 8, 20, &|run| run.ports(Ports::Shuffled));
    add("slow links", 8, 20, &|run| run.delay(Delay::Pareto(10 * MS)));
    let is_dense = matches!(spec.shape, Shape::Complete | Shape::Chordal | Shape::Bipartite);
    let layouts = [Ids::Ascending, Ids::Descending, Ids::BitReversal, Ids::Fibonacci];
    for ids in layouts.into_iter().filter(|_| !base.algorithm.is_anonymous()) {
        add(&format!("{ids} ids"), if is_dense { 48 } else { 128 }, 1, &|run| run.ids(ids.clone()));
    }
    trials
}

/// Makes the runs of one trial, until one fails.
fn sweep(name: String, run: Run, seeds: u64) -> GradedTrial {
    let may_tie = run.algorithm.spec().error_rate > 0.0;
    let mut ties = 0;
    for run in (1..=seeds).map(|seed| run.clone().seed(seed)) {
        let (verdict, violations) = match run.inline() {
            Ok(report) if report.is_ok() => continue,
            // A Monte Carlo algorithm may tie, but not in half of a trial.
            Ok(report) if may_tie && report.leaders > 1 && 2 * ties < seeds => {
                ties += 1;
                continue;
            }
            Ok(report) => (report.verdict.to_string(), report.violations),
            Err(error) => ("error".to_owned(), vec![error.to_string()]),
        };
        return GradedTrial::new(name, verdict, violations, run.command_line());
    }
    GradedTrial::new(name, Verdict::Ok, Vec::new(), run.command_line())
}

/// Every order of steps on the smallest network, where the algorithm can be checked and never errs.
fn check(base: &Run) -> Option<GradedTrial> {
    let spec = base.algorithm.spec();
    if spec.timing == Timing::Synchronous || spec.error_rate > 0.0 {
        return None;
    }
    let small = spec.checked_on.map_or_else(|| network(base, 3), |it| it.parse().ok());
    let topology = small.filter(|it| base.clone().topology(it.clone()).prepare().is_ok())?;
    let (name, mut run) =
        (format!("every order of steps on {topology}"), base.clone().topology(topology));
    let mut options = format!(" --budget {MOST_STATES}");
    if spec.endless.is_some() {
        run = run.crash(1, SECOND).restart(1, 2 * SECOND);
        options += " --terms 1";
    }
    let replay = run.command_line().replacen("hustings run", "hustings check", 1) + &options;
    Some(match run.check().states(MOST_STATES).terms(1).execute() {
        Ok(found) => {
            let violations = found.counterexample.map(|it| it.violations).unwrap_or_default();
            GradedTrial::new(name, found.verdict, violations, replay)
        }
        Err(error) => GradedTrial::new(name, "error", vec![error.to_string()], replay),
    })
}
