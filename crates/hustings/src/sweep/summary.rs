//! What a sweep found. Serialised, it is the JSON of `hustings sweep`.

use std::collections::BTreeMap;

use hustings_core::Quantity::{LastTick, TimeFromFirstStart, TimeFromLastStart};
use serde::Serialize;

use crate::shrink::Smallest;
use crate::{Report, Run, Verdict};

/// An error rate is refuted when chance would give one so high less often than this.
const SIGNIFICANCE: f64 = 1e-4;

/// The outcome of a [`Sweep`](crate::Sweep).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use = "a sweep with failures still gives a summary"]
pub struct Summary {
    /// The algorithm's name.
    pub algorithm: &'static str,
    /// The topology's spec, or the path of its file.
    pub topology: String,
    /// How many nodes it has.
    pub nodes: usize,
    /// How the ids were laid out, as `--ids` has it.
    pub ids: String,
    /// The first seed.
    pub seed: u64,
    /// How many runs there were.
    pub runs: u64,
    /// Those that failed verification, in the order of their seeds.
    pub failures: Vec<Failure>,
    /// The smallest failure like the first that was found, on the virtual clock.
    pub smallest: Option<Smallest>,
    /// The messages of a run.
    pub messages: Spread<u64>,
    /// The greatest of the runs' message bounds.
    pub bound: Option<u128>,
    /// The milliseconds of a run on the virtual clock.
    pub virtual_ms: Option<Spread<f64>>,
    /// The ticks of a run on a synchronous network.
    pub ticks: Option<Spread<u128>>,
    /// The time of a run as the algorithm's time bound counts it: in its longest message delays,
    /// which on a synchronous network are ticks.
    pub delays: Option<Spread<u128>>,
    /// The greatest of the runs' time bounds.
    pub delays_bound: Option<u128>,
    /// The rounds of a randomised algorithm.
    pub rounds: Option<Spread<u64>>,
    /// The terms of a run, where there are terms.
    pub terms: Option<Spread<u64>>,
    /// The milliseconds without a leader in a run of an endless algorithm.
    pub leaderless_ms: Option<Spread<f64>>,
    /// How many runs took each number of rounds.
    pub runs_by_rounds: BTreeMap<u64, u64>,
    /// How often a Monte Carlo algorithm erred.
    pub error_rate: Option<ErrorRate>,
}

impl Summary {
    /// Whether every run was verified, but for such errors as a Monte Carlo algorithm is allowed.
    pub fn is_ok(&self) -> bool {
        let excused = self.error_rate.filter(|rate| rate.plausible).map_or(0, |rate| rate.errors);
        self.failures.len() as u64 == excused
    }
}

/// A run that failed verification.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// Its seed.
    pub seed: u64,
    /// Its verdict.
    pub verdict: Verdict,
    /// The reasons for it.
    pub violations: Vec<String>,
    /// The command that makes it again.
    pub replay: String,
}

/// How a figure varied.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spread<T> {
    /// The least.
    pub min: T,
    /// The mean.
    pub mean: f64,
    /// The greatest.
    pub max: T,
}

/// How often a Monte Carlo algorithm elected several leaders.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ErrorRate {
    /// In how many runs.
    pub errors: u64,
    /// As a share of all runs.
    pub observed: f64,
    /// The chance that it is allowed.
    pub epsilon: f64,
    /// Whether chance can explain any excess: by Chernoff's bound, once in 10,000 sweeps or more.
    pub plausible: bool,
}

impl ErrorRate {
    pub(crate) fn new(errors: u64, runs: u64, epsilon: f64) -> Self {
        let observed = errors as f64 / runs as f64;
        let term = |p: f64, q: f64| if p > 0.0 { p * (p / q).ln() } else { 0.0 };
        let divergence = term(observed, epsilon) + term(1.0 - observed, 1.0 - epsilon);
        let plausible = observed <= epsilon || (-(runs as f64) * divergence).exp() >= SIGNIFICANCE;
        Self { errors, observed, epsilon, plausible }
    }
}

/// Sums are in integers, so that they do not depend on how the runs were shared among threads.
#[derive(Clone, Copy)]
struct Series {
    count: u64,
    min: u128,
    sum: u128,
    /// How often the sum has wrapped, as that of synchronous times can.
    carries: u64,
    max: u128,
}

impl Default for Series {
    fn default() -> Self {
        Self { count: 0, min: u128::MAX, sum: 0, carries: 0, max: 0 }
    }
}

impl Series {
    fn add(&mut self, value: Option<impl Into<u128>>) {
        if let Some(value) = value.map(Into::into) {
            self.merge(Self { count: 1, min: value, sum: value, carries: 0, max: value });
        }
    }

    fn merge(&mut self, other: Self) {
        let (sum, wrapped) = self.sum.overflowing_add(other.sum);
        self.count += other.count;
        self.carries += other.carries + u64::from(wrapped);
        (self.min, self.sum, self.max) = (self.min.min(other.min), sum, self.max.max(other.max));
    }

    fn in_millis(self) -> Option<Spread<f64>> {
        let spread = self.spread(|nanos| nanos as f64 / 1e6)?;
        Some(Spread { mean: spread.mean / 1e6, ..spread })
    }

    fn spread<T>(self, convert: impl Fn(u128) -> T) -> Option<Spread<T>> {
        let mean = (self.carries as f64 * u128::MAX as f64 + self.sum as f64) / self.count as f64;
        (self.count > 0).then(|| Spread { min: convert(self.min), mean, max: convert(self.max) })
    }
}

#[derive(Default)]
pub(super) struct Totals {
    /// The topology's name and size.
    network: Option<(String, usize)>,
    failures: Vec<Failure>,
    /// The failures in which there were several leaders, and nothing else was wrong.
    ties: u64,
    bound: Option<u128>,
    messages: Series,
    nanos: Series,
    ticks: Series,
    delays: Series,
    delays_bound: Option<u128>,
    rounds: Series,
    terms: Series,
    leaderless_nanos: Series,
    runs_by_rounds: BTreeMap<u64, u64>,
}

impl Totals {
    pub(super) fn add(&mut self, run: &Run, report: Report) {
        self.bound = self.bound.max(report.messages.bound);
        self.messages.add(Some(report.messages.total));
        let nanos = |millis: f64| (millis * 1e6).round() as u128;
        self.nanos.add(report.time.virtual_ms.map(nanos));
        self.leaderless_nanos.add(report.leaderless_ms.map(nanos));
        self.terms.add(report.terms);
        self.ticks.add(report.time.ticks);
        let times = [TimeFromFirstStart, TimeFromLastStart, LastTick];
        let time = report.bounds.iter().find(|check| times.contains(&check.quantity));
        self.delays.add(time.map(|check| check.value));
        self.delays_bound = self.delays_bound.max(time.map(|check| check.most));
        self.rounds.add(report.rounds);
        if let Some(rounds) = report.rounds {
            *self.runs_by_rounds.entry(rounds).or_default() += 1;
        }
        let Report { seed, verdict, violations, topology, nodes, leaders, .. } = report;
        self.network = Some((topology, nodes));
        if verdict != Verdict::Ok {
            self.ties += u64::from(leaders > 1 && violations.len() == 1);
            self.failures.push(Failure { seed, verdict, violations, replay: run.command_line() });
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.network = self.network.take().or(other.network);
        self.failures.extend(other.failures);
        self.ties += other.ties;
        self.bound = self.bound.max(other.bound);
        self.messages.merge(other.messages);
        self.nanos.merge(other.nanos);
        self.ticks.merge(other.ticks);
        self.delays.merge(other.delays);
        self.delays_bound = self.delays_bound.max(other.delays_bound);
        self.rounds.merge(other.rounds);
        self.terms.merge(other.terms);
        self.leaderless_nanos.merge(other.leaderless_nanos);
        for (rounds, runs) in other.runs_by_rounds {
            *self.runs_by_rounds.entry(rounds).or_default() += runs;
        }
    }

    pub(super) fn summary(mut self, run: &Run) -> Summary {
        self.failures.sort_by_key(|failure| failure.seed.wrapping_sub(run.seed));
        let (spec, runs) = (run.algorithm.spec(), self.messages.count);
        let (topology, nodes) = self.network.unwrap_or_default();
        Summary {
            algorithm: spec.name,
            topology,
            nodes,
            ids: run.ids.to_string(),
            seed: run.seed,
            runs,
            failures: self.failures,
            smallest: None,
            messages: self.messages.spread(|count| count as u64).expect("a sweep has runs"),
            bound: self.bound,
            virtual_ms: self.nanos.in_millis(),
            terms: self.terms.spread(|terms| terms as u64),
            leaderless_ms: self.leaderless_nanos.in_millis(),
            ticks: self.ticks.spread(|ticks| ticks),
            delays: self.delays.spread(|delays| delays),
            delays_bound: self.delays_bound,
            rounds: self.rounds.spread(|rounds| rounds as u64),
            runs_by_rounds: self.runs_by_rounds,
            error_rate: (spec.error_rate > 0.0)
                .then(|| ErrorRate::new(self.ties, runs, spec.error_rate)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excess_of_errors_is_excused_only_within_chance() {
        // At a rate of 0.1, the standard deviation over 10,000 runs is 30 errors.
        assert!(ErrorRate::new(0, 10_000, 0.1).plausible);
        assert!(ErrorRate::new(1060, 10_000, 0.1).plausible);
        assert!(!ErrorRate::new(1180, 10_000, 0.1).plausible);
        assert!(ErrorRate::new(1, 1, 0.1).plausible);
        assert!(!ErrorRate::new(5, 5, 0.1).plausible);
    }
}
