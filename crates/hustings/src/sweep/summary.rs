//! What a sweep found. Serialised, it is the JSON of `hustings sweep`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::figures::{Figure, Row, Spread, time_in_delays};
use crate::shrink::Smallest;
use crate::{Report, Run, Verdict};

pub(crate) const NO_OUTPUT: &str =
    "no run gave an output, so nothing that is promised of outputs was verified";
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
    /// What sets it apart from the sweeps that it is compared with: values, by the names of settings.
    pub vary: BTreeMap<String, String>,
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
    /// The longest time in such a run from the loss of a leader to the next.
    pub failover_ms: Option<Spread<f64>>,
    /// The other [figures](Figure), by name.
    #[serde(flatten)]
    others: BTreeMap<&'static str, Option<Spread<f64>>>,
    #[serde(skip)]
    spreads: BTreeMap<&'static str, Spread<f64>>,
    /// Each run, in the order of seeds, if the sweep was [to keep them](crate::Sweep::keep_rows).
    #[serde(skip)]
    pub rows: Vec<Row>,
    /// How many runs took each number of rounds.
    pub runs_by_rounds: BTreeMap<u64, u64>,
    /// How often a Monte Carlo algorithm erred.
    pub error_rate: Option<ErrorRate>,
}

impl Summary {
    /// How the [figure](Figure) of this `name` varied, if any run has it.
    pub fn spread(&self, name: &str) -> Option<Spread<f64>> {
        self.spreads.get(name).copied()
    }

    /// Its [`vary`](Self::vary) as words that follow its algorithm's name: `, range=2n`.
    #[doc(hidden)]
    pub fn variant(&self) -> String {
        self.vary.iter().map(|(name, value)| format!(", {name}={value}")).collect()
    }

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

#[derive(Default)]
pub(super) struct Totals {
    /// The topology's name and size.
    network: Option<(String, usize)>,
    failures: Vec<Failure>,
    /// The failures in which there were several leaders, and nothing else was wrong.
    ties: u64,
    has_output: bool,
    bound: Option<u128>,
    delays_bound: Option<u128>,
    /// The values of each figure.
    values: [Vec<f64>; Figure::ALL.len()],
    /// These two again, since synchronous times outgrow the digits of a float.
    ticks: Vec<u128>,
    delays: Vec<u128>,
    runs_by_rounds: BTreeMap<u64, u64>,
    rows: Vec<Row>,
}

impl Totals {
    pub(super) fn add(&mut self, run: &Run, report: Report, keeps_rows: bool) {
        let figures = Figure::ALL.iter().map(|figure| figure.of(&report));
        self.values
            .iter_mut()
            .zip(figures.clone())
            .for_each(|(values, value)| values.extend(value));
        if keeps_rows {
            self.rows.push(Row {
                seed: report.seed,
                verdict: report.verdict,
                figures: figures.collect(),
            });
        }
        let time = time_in_delays(&report);
        self.ticks.extend(report.time.ticks);
        self.delays.extend(time.map(|check| check.value));
        self.delays_bound = self.delays_bound.max(time.map(|check| check.most));
        self.bound = self.bound.max(report.messages.bound);
        self.has_output |= report.outputs.is_some();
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
        self.has_output |= other.has_output;
        self.bound = self.bound.max(other.bound);
        self.delays_bound = self.delays_bound.max(other.delays_bound);
        self.values.iter_mut().zip(other.values).for_each(|(values, more)| values.extend(more));
        self.ticks.extend(other.ticks);
        self.delays.extend(other.delays);
        self.rows.extend(other.rows);
        for (rounds, runs) in other.runs_by_rounds {
            *self.runs_by_rounds.entry(rounds).or_default() += runs;
        }
    }

    pub(super) fn summary(mut self, run: &Run) -> Summary {
        let spec = run.algorithm.spec();
        if spec.is_about_outputs() && !self.has_output && self.failures.is_empty() {
            let (violations, replay) = (vec![NO_OUTPUT.to_owned()], run.command_line());
            self.failures.push(Failure {
                seed: run.seed,
                verdict: Verdict::Stalled,
                violations,
                replay,
            });
        }
        self.failures.sort_by_key(|failure| failure.seed.wrapping_sub(run.seed));
        self.rows.sort_by_key(|row| row.seed.wrapping_sub(run.seed));
        let mut spreads = BTreeMap::new();
        for (figure, mut values) in Figure::ALL.iter().zip(self.values) {
            values.sort_unstable_by(f64::total_cmp);
            spreads.extend(Spread::new(&values, |value| value).map(|spread| (figure.name, spread)));
        }
        let [ticks, delays] = [self.ticks, self.delays].map(|mut values| {
            values.sort_unstable();
            Spread::new(&values, |value| value as f64)
        });
        let mut others: BTreeMap<_, _> =
            Figure::ALL.iter().map(|it| (it.name, spreads.get(it.name).copied())).collect();
        others.retain(|name, _| !["ticks", "delays"].contains(name));
        let mut take = |name| others.remove(name).flatten();
        let messages = take("messages").expect("a sweep has runs").whole();
        let (topology, nodes) = self.network.unwrap_or_default();
        Summary {
            algorithm: spec.name,
            topology,
            nodes,
            ids: run.ids.to_string(),
            vary: BTreeMap::new(),
            seed: run.seed,
            runs: messages.runs,
            failures: self.failures,
            smallest: None,
            messages,
            bound: self.bound,
            virtual_ms: take("virtual_ms"),
            ticks,
            delays,
            delays_bound: self.delays_bound,
            rounds: take("rounds").map(Spread::whole),
            terms: take("terms").map(Spread::whole),
            leaderless_ms: take("leaderless_ms"),
            failover_ms: take("failover_ms"),
            others,
            spreads,
            rows: self.rows,
            runs_by_rounds: self.runs_by_rounds,
            error_rate: (spec.error_rate > 0.0)
                .then(|| ErrorRate::new(self.ties, messages.runs, spec.error_rate)),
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
