//! The search for an algorithm's costliest run.

use std::time::Duration;

use hustings_core::{Facts, Purpose, Random, Starters, Timing};
use serde::Serialize;

use crate::{Clock, Delay, Error, Ids, Program, Refusal, Report, Run, Target, Verdict};

/// Beyond this many nodes, a list of their ids or starts would not fit on a command line.
const MOST_LISTED: usize = 512;
/// The search ends once its runs have sent this many messages in all.
const EFFORT: u64 = 20_000_000;
const EFFORT_FOR_A_PROGRAM: u64 = 200_000;
const MS: Duration = Duration::from_millis(1);
const LAYOUTS: [Ids; 5] =
    [Ids::Descending, Ids::BitReversal, Ids::Fibonacci, Ids::Ascending, Ids::Random];
const DELAYS: [Option<Delay>; 4] =
    [None, Some(Delay::Fixed(MS)), Some(Delay::Exponential(MS)), Some(Delay::Pareto(MS))];

/// The costliest run that [`Run::worst`] found. Serialised, it is the JSON of `hustings worst`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Worst {
    /// The algorithm's name.
    pub algorithm: &'static str,
    /// The topology's spec, or the path of its file.
    pub topology: String,
    /// How many runs were made.
    pub runs: u64,
    /// The messages of the costliest.
    pub messages: u64,
    /// Its bound.
    pub bound: Option<u128>,
    /// Whether it meets the bound for any number of initiators, so that no run can cost more.
    pub is_worst: bool,
    /// Its verdict. A run that fails ends the search, whatever it cost.
    pub verdict: Verdict,
    /// The reasons for any verdict but [`Verdict::Ok`].
    pub violations: Vec<String>,
    /// The command that makes it again.
    pub replay: String,
}

impl Run {
    /// Searches at most this many `runs` for the one with the most messages. It varies the seed, and
    /// those of the ids, the starts and the delays that have not been set.
    ///
    /// It tries the layouts that are known to be bad, and then changes the best so far a little at
    /// a time.
    pub fn worst(&self, runs: u64) -> Result<Worst, Error> {
        let spec = self.algorithm.spec();
        let refuse = |cause: &str, fix| Err(Refusal::new(cause, fix).into());
        if spec.endless.is_some() {
            return refuse("an endless algorithm has no costliest run", "use `sweep`");
        } else if self.clock == Clock::Real {
            return refuse("a search needs runs that can be made again", "use the virtual clock");
        } else if runs == 0 {
            return refuse("a search of no runs finds nothing", "ask for at least 1");
        }
        let network = self.prepare()?.plan.network;
        let mut search = Search::new(self, network.nodes());
        let facts =
            Facts::new(network.nodes() as u64, network.edges() as u64, network.nodes() as u64);
        let ceiling =
            self.algorithm.fixed_bound(&facts).filter(|_| spec.timing != Timing::Synchronous);
        let is_worst =
            |report: &Report| report.is_ok() && Some(report.messages.total.into()) == ceiling;
        // A tie of a Monte Carlo algorithm is no failure of it.
        let fails =
            |report: &Report| !report.is_ok() && (spec.error_rate == 0.0 || report.leaders < 2);

        let mut effort =
            if self.algorithm.0.program().is_some() { EFFORT_FOR_A_PROGRAM } else { EFFORT };
        let mut openings = search.openings(self).into_iter();
        let mut best = openings.next().unwrap_or_else(|| self.clone());
        let (mut report, mut made) = (best.inline()?, 1);
        while made < runs && effort > 0 && !fails(&report) && !is_worst(&report) {
            let next = openings.next().unwrap_or_else(|| search.change(&best, &report));
            made += 1;
            let tried = match next.inline() {
                // Some starts do not suit some algorithms.
                Err(Error::Refused(_)) => continue,
                tried => tried?,
            };
            effort = effort.saturating_sub(tried.messages.total + tried.nodes as u64);
            // Taking a run that is just as costly lets the search wander across a plateau.
            if fails(&tried)
                || tried.is_ok()
                    && (!report.is_ok() || tried.messages.total >= report.messages.total)
            {
                (best, report) = (next, tried);
            }
        }
        if let Some(impurity) = self.algorithm.0.program().and_then(Program::audit) {
            report.condemn(impurity);
        }
        Ok(Worst {
            algorithm: spec.name,
            runs: made,
            messages: report.messages.total,
            bound: report.messages.bound,
            is_worst: is_worst(&report),
            verdict: report.verdict,
            violations: report.violations,
            topology: report.topology,
            replay: best.command_line(),
        })
    }
}

/// What may be varied.
struct Search {
    ids: bool,
    starts: bool,
    delay: bool,
    is_small: bool,
    random: Random,
}

impl Search {
    fn new(run: &Run, nodes: usize) -> Self {
        let spec = run.algorithm.spec();
        let is_timed = spec.timing != Timing::Synchronous;
        let starts_are_open =
            run.initiators.is_none() && run.starts.is_empty() && run.stagger.is_zero();
        Self {
            ids: run.ids == Ids::Random && !run.algorithm.is_anonymous(),
            starts: starts_are_open && is_timed && spec.starters == Starters::Any,
            delay: run.delay.is_none() && is_timed,
            is_small: nodes <= MOST_LISTED,
            random: Random::new(run.seed, Purpose::Starts, 1),
        }
    }

    fn openings(&self, run: &Run) -> Vec<Run> {
        let layouts = if self.ids { &LAYOUTS[..] } else { std::slice::from_ref(&run.ids) };
        let delays = if self.delay { &DELAYS[..] } else { std::slice::from_ref(&run.delay) };
        let with = |delay, ids: &Ids| Run { delay, ids: ids.clone(), ..run.clone().unaudited() };
        delays.iter().flat_map(|&delay| layouts.iter().map(move |ids| with(delay, ids))).collect()
    }

    /// `run`, which gave this `report`, with one thing changed.
    fn change(&mut self, run: &Run, report: &Report) -> Run {
        let mut ids: Vec<u64> = report.messages.by_node.iter().map(|it| it.node).collect();
        let [a, b] = [(); 2].map(|()| self.random.below(ids.len() as u64) as usize);
        let mut run = run.clone();
        if self.ids && self.is_small {
            run.ids = Ids::List(ids.clone());
        }
        match self.random.below(8) {
            way @ 0..4 if self.ids && self.is_small => {
                match (way, &mut ids[a.min(b)..=a.max(b)]) {
                    (0, part) => part.reverse(),
                    (1, part) => part.rotate_left(1),
                    _ => ids.swap(a, b),
                }
                run.ids(Ids::List(ids))
            }
            4 | 5 if self.starts && self.is_small => {
                if run.starts.is_empty() {
                    run.starts = ids.iter().map(|&id| (Target::Id(id), Duration::ZERO)).collect();
                }
                // A late start is no start at all, if a message comes first.
                let most = 1 << self.random.below(10);
                run.starts[a].1 = MS * self.random.below(most) as u32;
                run
            }
            6 if self.delay => {
                Run { delay: DELAYS[self.random.below(DELAYS.len() as u64) as usize], ..run }
            }
            _ => run.seed(self.random.below(1 << 32)),
        }
    }
}
