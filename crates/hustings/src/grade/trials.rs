//! The default trials of a problem. Between them they use every condition that the problem allows.
//!
//! Each of the first trials adds only one difficulty, so that a failure points at its cause.

use std::time::Duration;

use hustings_core::{Facts, Shape, Starters, Timing};

use crate::problem::Problem;
use crate::{Delay, Ids, Initiators, Links, Ports, Refusal, Run, Topology};

const SECOND: Duration = Duration::from_secs(1);
const MS: Duration = Duration::from_millis(1);

/// One trial of an assignment, for whichever program is handed in.
#[derive(Clone, Debug)]
pub struct PlannedTrial {
    /// What it is called.
    pub name: String,
    /// Its first run, of [`Problem::unattempted`].
    pub run: Run,
    /// What is made of that.
    pub method: Method,
    /// What passing it gives.
    pub points: f64,
    /// The options with which its network was read from a file, each after a blank.
    pub file_options: String,
}

/// What a trial makes of its run.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// So many runs, with one seed after another.
    Runs(u64),
    /// The same, with a limit on their messages together.
    Mean {
        /// How many runs there are.
        runs: u64,
        /// The messages of our own algorithm in all of them.
        ours: u64,
    },
    /// A search of every order of steps.
    Check,
}

impl Method {
    /// How many times the mean of our own algorithm a program's may be.
    pub(super) const SLACK: u64 = 3;
}

impl PlannedTrial {
    /// Refuses it if any of its runs would be, which is no fault of a program.
    pub fn admit(&self) -> Result<(), Refusal> {
        match self.method {
            Method::Runs(runs) | Method::Mean { runs, .. } => (0..runs).try_for_each(|index| {
                self.run.clone().seed(self.run.seed.wrapping_add(index)).prepare().map(drop)
            }),
            Method::Check => match self.check().states(1).execute() {
                Err(crate::Error::Refused(refusal)) => Err(refusal),
                _ => Ok(()),
            },
        }
    }
}

pub(super) fn usual(problem: &Problem, seed: u64) -> Result<Vec<PlannedTrial>, Refusal> {
    let base = Run::new(problem.unattempted()).seed(seed);
    let base = if problem.knows.ids { base.ids(Ids::Sparse) } else { base };
    let mut trials = Trials { problem, base, planned: Vec::new() };
    if problem.spec.endless.is_some() {
        trials.under_faults();
    } else {
        trials.on_small_networks();
        trials.on_large_networks();
        trials.against_our_mean();
    }
    trials.every_order();
    if trials.planned.is_empty() {
        trials.base.prepare().map(drop)?;
        return Err(Refusal::new("none of the usual trials suits it", "give a `[[trial]]`"));
    }
    Ok(trials.planned)
}

struct Trials<'a> {
    problem: &'a Problem,
    base: Run,
    planned: Vec<PlannedTrial>,
}

impl Trials<'_> {
    /// The families of network to try. The first is the usual one.
    fn families(&self) -> Vec<&'static str> {
        match self.problem.spec.shape {
            Shape::Connected => vec!["random", "path", "star", "ring", "grid", "complete"],
            Shape::Tree => vec!["tree", "path", "star"],
            _ => self.problem.spec.example.split(':').take(1).collect(),
        }
    }

    /// The base run on about so many `nodes`, or on the example if the problem has just one size.
    fn on(&self, family: &str, nodes: usize) -> Run {
        let near = Topology::near(family, nodes).map(|it| self.base.clone().topology(it));
        let example = self.problem.spec.example.parse().map(|it| self.base.clone().topology(it));
        near.ok().filter(|run| run.prepare().is_ok()).or(example.ok()).unwrap_or(self.base.clone())
    }

    fn of_size(&self, nodes: usize) -> Run {
        self.on(self.families()[0], nodes)
    }

    /// Adds a trial, unless it is there already or the problem's needs forbid it.
    fn add(&mut self, what: &str, run: Run, method: Method) {
        let Some(topology) = &run.topology else { return };
        let name = format!("{what} on {topology}");
        let trial = PlannedTrial { name, run, method, points: 1.0, file_options: String::new() };
        if self.planned.iter().all(|other| other.name != trial.name) && trial.admit().is_ok() {
            self.planned.push(trial);
        }
    }

    fn may_reorder(&self) -> bool {
        !self.problem.spec.fifo && self.problem.spec.timing != Timing::Synchronous
    }

    fn reordered(&self, run: Run) -> Run {
        if self.may_reorder() { run.links(Links::Reorder) } else { run }
    }

    fn on_small_networks(&mut self) {
        let spec = &self.problem.spec;
        for nodes in [3, 4, 5, 8, 16] {
            self.add("random runs", self.of_size(nodes), Method::Runs(10));
        }
        for family in self.families().into_iter().skip(1) {
            self.add("random runs", self.on(family, 7), Method::Runs(10));
        }
        let eight = self.of_size(8);
        for count in [1, 2, 5].into_iter().filter(|_| spec.starters == Starters::Any) {
            let name = format!("{count} initiator{}", if count == 1 { "" } else { "s" });
            self.add(&name, eight.clone().initiators(Initiators::Count(count)), Method::Runs(10));
        }
        let slow = Delay::Pareto(10 * MS);
        self.add("late starts", eight.clone().stagger(20 * MS), Method::Runs(20));
        self.add("shuffled ports", eight.clone().ports(Ports::Shuffled), Method::Runs(20));
        // Where timers outlast messages, a slow one is taken for a lost one.
        if spec.timing != Timing::Timeouts {
            self.add("slow links", eight.clone().delay(slow), Method::Runs(20));
            for (nodes, runs) in
                [(4, 200), (8, 40)].into_iter().filter(|_| spec.timing == Timing::Asynchronous)
            {
                let mut run =
                    self.reordered(self.of_size(nodes).delay(Delay::Exponential(10 * MS)));
                let harder: [fn(Run) -> Run; 2] =
                    [|run| run.ports(Ports::Shuffled), |run| run.stagger(10 * MS)];
                for harden in harder {
                    run =
                        Some(harden(run.clone())).filter(|it| it.prepare().is_ok()).unwrap_or(run);
                }
                let what =
                    if self.may_reorder() { "messages that overtake" } else { "uneven delays" };
                self.add(what, run, Method::Runs(runs));
            }
        }
        if spec.error_rate > 0.0 {
            self.add("the chance of a tie", eight, Method::Runs(400));
        }
    }

    /// A network of a `family` on which the next worse growth breaks the bound.
    fn large(&self, family: &str) -> Run {
        let bound = |nodes| self.problem.bound(&facts(&Topology::near(family, nodes).ok()?));
        let is_below_quadratic =
            bound(256).zip(bound(512)).is_some_and(|(half, full)| full < 3 * half);
        let nodes = match self.problem.spec.shape {
            // Waits grow with the ids, and must stay within the numbers of any language.
            _ if self.problem.spec.timing == Timing::Synchronous => 64,
            // A program's step takes longer the more ports its node has.
            Shape::Complete | Shape::Chordal | Shape::Bipartite if is_below_quadratic => 128,
            _ if family == "star" => 32,
            _ if is_below_quadratic => 512,
            Shape::Ring | Shape::OrientedRing => 128,
            _ if family == "complete" => 20,
            _ => 32,
        };
        self.on(family, nodes)
    }

    /// On random ids a quadratic election stays within the bound of a good one. So these have the
    /// worst layouts too, at a size where the two are far apart.
    fn on_large_networks(&mut self) {
        let (families, has_ids) = (self.families(), self.problem.knows.ids);
        let large = |family| self.large(family);
        let mut runs = vec![large(families[0])];
        runs.extend(families.get(1..).and_then(<[_]>::last).map(|family| large(family)));
        // On a line, the order of the ids matters most.
        let line = large(families.get(1).unwrap_or(&families[0]));
        if has_ids {
            let layouts = [Ids::Ascending, Ids::Descending, Ids::BitReversal, Ids::Fibonacci];
            // The last two are the worst for elections on rings.
            let is_ring = matches!(self.problem.spec.shape, Shape::Ring | Shape::OrientedRing);
            let layouts = layouts.into_iter().take(if is_ring { 4 } else { 2 });
            runs.extend(layouts.map(|ids| line.clone().ids(ids)));
        } else {
            runs.push(line);
        }
        for run in runs {
            let what = if has_ids { format!("{} ids", run.ids) } else { "one run".to_owned() };
            self.add(&what, run, Method::Runs(1));
        }
    }

    /// A bound for the worst case may be far above what the algorithm's idea achieves on random ids.
    fn against_our_mean(&mut self) {
        const RUNS: u64 = 5;
        let run = self.of_size(64);
        let Some((entry, topology)) = self.problem.yardstick().zip(run.topology.as_ref()) else {
            return;
        };
        // Those that draw are anonymous, or have a bound that rests on what they drew.
        let Some(bound) = entry.fixed_bound(&facts(topology)).filter(|_| self.problem.knows.ids)
        else {
            return;
        };
        let messages = |index| {
            let own =
                Run { algorithm: entry.clone(), ..run.clone() }.seed(run.seed.wrapping_add(index));
            own.inline().ok().map(|report| report.messages.total)
        };
        let Some(ours) = (0..RUNS).map(messages).sum::<Option<u64>>() else { return };
        if u128::from(Method::SLACK * ours) < u128::from(RUNS) * bound {
            self.add("the mean on random ids", run, Method::Mean { runs: RUNS, ours });
        }
    }

    fn under_faults(&mut self) {
        let spec = &self.problem.spec;
        for nodes in [3, 4, 5] {
            self.add("no faults", self.of_size(nodes), Method::Runs(5));
        }
        for family in self.families().into_iter().skip(1) {
            self.add("no faults", self.on(family, 5), Method::Runs(2));
        }
        // What must survive which fault is known only of elections.
        if !self.problem.elects() {
            let run = self.reordered(self.of_size(4)).delay(Delay::Exponential(10 * MS));
            if spec.timing != Timing::Timeouts {
                self.add("uneven delays", run, Method::Runs(10));
            }
            return;
        }
        let [three, five] = [3, 5].map(|nodes| self.reordered(self.of_size(nodes)));
        // A crash could cut any other network in two.
        if matches!(spec.shape, Shape::Complete | Shape::Chordal) {
            let crash = five.crash("leader", SECOND);
            self.add("a crash of the leader", crash.clone(), Method::Runs(5));
            self.add(
                "a crash of the next one too",
                crash.crash("leader", 4 * SECOND),
                Method::Runs(5),
            );
        }
        let restart = three.crash("leader", SECOND).restart("leader", 2 * SECOND);
        self.add("a crash and a restart", restart, Method::Runs(5));
        // An algorithm that takes silence for a crash is not meant for lost or slow messages.
        if spec.timing == Timing::Timeouts {
            return;
        }
        let first_half = Duration::ZERO..spec.endless.unwrap_or_default() / 2;
        for nodes in [3, 4, 5] {
            self.add("chaos", self.reordered(self.of_size(nodes)).chaos(), Method::Runs(30));
        }
        // The shorter delays let candidates stand in the same term, and the longer outlast a term.
        for (what, nodes, most, runs) in [
            ("duplicates", 5, 100 * MS, 40),
            ("duplicates", 7, 100 * MS, 20),
            ("long delays", 3, SECOND, 40),
            ("long delays", 5, 500 * MS, 20),
        ] {
            let run = self.reordered(self.of_size(nodes)).slow(most, first_half.clone());
            self.add(what, run.duplicate_during(0.9, first_half.clone()), Method::Runs(runs));
        }
    }

    /// A search of the smallest network, where the algorithm can be checked and never errs.
    fn every_order(&mut self) {
        let spec = &self.problem.spec;
        if spec.error_rate > 0.0 {
            return;
        }
        let small = spec.checked_on.and_then(|it| it.parse().ok());
        let mut run =
            self.reordered(small.map_or(self.of_size(3), |it| self.base.clone().topology(it)));
        if spec.endless.is_some() && self.problem.elects() {
            run = run.ids(Ids::Random).crash(1, SECOND).restart(1, 2 * SECOND);
        }
        self.add("every order of steps", run, Method::Check);
    }
}

/// Of a run on `topology` in which every node starts.
fn facts(topology: &Topology) -> Facts {
    Facts::new(topology.nodes() as u64, topology.edges() as u64, topology.nodes() as u64)
}
