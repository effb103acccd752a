//! The figures of a run, and how one varies over many.

use hustings_core::Quantity::{LastTick, TimeFromFirstStart, TimeFromLastStart};
use hustings_metrics::BoundCheck;
use serde::Serialize;

use crate::{Report, Verdict};

/// A number that a run may report.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Figure {
    /// Its name in JSON and CSV.
    pub name: &'static str,
    /// What a table or a chart calls it.
    pub title: &'static str,
    read: fn(&Report) -> Option<f64>,
}

const fn figure(
    name: &'static str,
    title: &'static str,
    read: fn(&Report) -> Option<f64>,
) -> Figure {
    Figure { name, title, read }
}

impl Figure {
    /// Every figure.
    pub const ALL: &[Self] = &[
        figure("messages", "messages", |it| Some(it.messages.total as f64)),
        figure("bytes", "bytes", |it| Some(it.messages.bytes? as f64)),
        figure("rounds", "rounds", |it| Some(it.rounds? as f64)),
        figure("terms", "terms", |it| Some(it.terms? as f64)),
        figure("leaderless_ms", "ms without a leader", |it| it.leaderless_ms),
        figure("failover_ms", "ms to fail over", |it| it.failover_ms),
        figure("meals", "meals", |it| Some(it.meals? as f64)),
        figure("wait_mean_ms", "ms of the mean wait", |it| Some(it.waits?.mean_ms)),
        figure("wait_max_ms", "ms of the longest wait", |it| Some(it.waits?.max_ms)),
        figure("overtaken", "times overtaken", |it| Some(it.waits?.overtaken?.into())),
        figure("virtual_ms", "virtual ms", |it| it.time.virtual_ms),
        figure("ticks", "ticks", |it| Some(it.time.ticks? as f64)),
        figure("delays", "message delays", |it| Some(time_in_delays(it)?.value as f64)),
        figure("tree_weight", "weight of the tree", |it| Some(it.tree.as_ref()?.weight)),
        figure("initiators", "initiators", |it| Some(it.initiators as f64)),
        figure("leaders", "leaders", |it| Some(it.leaders as f64)),
    ];

    /// Its value in one run, if that has it.
    pub fn of(self, report: &Report) -> Option<f64> {
        (self.read)(report)
    }

    /// Whether it is a cost or a time that only some algorithms have, and so worth a place where
    /// there is no room for all.
    #[doc(hidden)]
    pub fn is_special(self) -> bool {
        ["bytes", "rounds", "terms", "leaderless_ms", "failover_ms", "meals", "wait_mean_ms"]
            .contains(&self.name)
    }
}

/// The time of a run as its bound counts it.
pub(super) fn time_in_delays(report: &Report) -> Option<&BoundCheck> {
    let times = [TimeFromFirstStart, TimeFromLastStart, LastTick];
    report.bounds.iter().find(|check| times.contains(&check.quantity))
}

/// One run of a sweep.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// Its seed.
    pub seed: u64,
    /// Its verdict.
    pub verdict: Verdict,
    /// Its value of each of [`Figure::ALL`].
    pub figures: Vec<Option<f64>>,
}

/// How a figure varied over the runs that have it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spread<T> {
    /// The least.
    pub min: T,
    /// The mean.
    pub mean: f64,
    /// The greatest.
    pub max: T,
    /// The median: the least value that half of the runs do not exceed.
    pub p50: T,
    /// The least value that 99 in 100 runs do not exceed.
    pub p99: T,
    /// The standard deviation of these values: the root of their mean squared distance from the mean.
    pub deviation: f64,
    /// How many runs have it.
    pub runs: u64,
}

impl<T: Copy> Spread<T> {
    /// That of values that are `sorted`, so that no sum depends on how threads shared the runs.
    pub(super) fn new(sorted: &[T], float: fn(T) -> f64) -> Option<Self> {
        let (&min, &max, count) = (sorted.first()?, sorted.last()?, sorted.len());
        let average = |of: &dyn Fn(f64) -> f64| {
            sorted.iter().map(|&it| of(float(it))).sum::<f64>() / count as f64
        };
        // Rounding must not put it outside the values.
        let mean = average(&|value| value).max(float(min)).min(float(max));
        let deviation = average(&|value| (value - mean).powi(2)).sqrt();
        let [p50, p99] = [50, 99].map(|percent| sorted[(count * percent).div_ceil(100) - 1]);
        Some(Self { min, mean, max, p50, p99, deviation, runs: count as u64 })
    }
}

impl Spread<f64> {
    pub(super) fn whole(self) -> Spread<u64> {
        let Self { mean, deviation, runs, .. } = self;
        let [min, max, p50, p99] = [self.min, self.max, self.p50, self.p99].map(|it| it as u64);
        Spread { min, mean, max, p50, p99, deviation, runs }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_the_nearest_rank() {
        let spread = Spread::new(&[2, 4, 4, 4, 5, 5, 7, 9], f64::from).unwrap();
        assert_eq!((spread.p50, spread.p99, spread.mean, spread.deviation), (4, 9, 5.0, 2.0));
        let spread = Spread::new(&Vec::from_iter(1..=1000), f64::from).unwrap();
        assert_eq!((spread.p50, spread.p99), (500, 990));
    }
}
