//! Checking every possible run of an algorithm on a small network. A [`Sweep`](crate::Sweep) only
//! samples them.
//!
//! ```
//! use hustings::{Links, Run, algorithms::Ghs};
//!
//! let run = Run::new(Ghs).topology("path:2".parse()?);
//! assert!(run.clone().check().execute()?.is_ok());
//!
//! // GHS needs links that keep order, and here is why.
//! let found = run.links(Links::Reorder).unchecked().check().execute()?;
//! let counterexample = found.counterexample.unwrap();
//! println!("{counterexample}");
//! assert_eq!(counterexample.replay().inline()?.violations, counterexample.violations);
//! # Ok::<(), hustings::Error>(())
//! ```

mod coverage;
mod scenario;

use std::fmt;

use hustings_check::{Limit, Limits, Scenario, Survey};
use hustings_core::{Facts, Script, Timing};
use serde::Serialize;
use web_time::Instant;

pub use self::coverage::Coverage;
pub use crate::counterexample::{Counterexample, Step};
use crate::program::Judge;
use crate::schedule::require_asynchrony;
use crate::sweep::NO_OUTPUT;
use crate::{Clock, Error, Ids, Links, Program, ProgramError, Refusal, Run};

const MOST_NODES_FOR_EVERY_LAYOUT: usize = 8;

/// An exhaustive check, made by [`Run::check`].
///
/// The run gives the network: its topology, ids, ports, weights and links. Its times play no part.
/// Initiators start at any moment. A fault later than time zero may begin at any moment or never, and
/// one that ends does so at any later moment. With any [loss](Run::loss) each message may be lost.
/// [Chaos](Run::chaos) is one more fault: any node crashes and restarts, or is cut off for a while.
///
/// # Timers
///
/// A timer may run out at any moment, whatever its span. Where an algorithm declares
/// `Timing::Timeouts`, timers still run out in any order, but only while no message is on its way.
///
/// In an endless algorithm, heartbeats could fill the links without limit. So a node's timers wait
/// until its own messages have arrived, and also while any link holds two messages. No timer runs
/// out beyond the run's `until`.
///
/// With `Timing::Clocks`, time is part of the state. Messages take none, and timers run out when
/// they are due, a random one at either end of its span. The search ends at `until`, which by
/// default is a quarter of a run's, and all faults are over by half of that.
///
/// # The search
///
/// The first search counts no messages, so that a cycle shows as one. It looks for starvation at
/// the first 64 nodes. If it finds nothing, a second search makes the bounded counts part of the
/// state, and holds every run that ends to the bounds. Bounds on time are never checked.
///
/// Node states and messages are compared exactly, and their size on the heap is estimated from what
/// they feed to a hasher. A state of the whole network is remembered by a 96-bit fingerprint. If
/// two share one, the second goes unsearched. Among a hundred million states, the chance of that is
/// below one in 10¹³.
///
/// A counterexample is made again outside the checker, and the violations that it shows are the
/// collector's verdict on that run.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::MonteCarlo;
///
/// let run = Run::new(MonteCarlo::default()).topology("ring:3".parse()?);
/// let findings = run.check().states(100_000).execute()?;
/// let tie = findings.counterexample.expect("two nodes may draw the same value");
/// println!("{tie}");
/// assert_eq!(tie.replay().inline()?.violations, tie.violations);
/// # Ok::<(), hustings::Error>(())
/// ```
#[must_use = "a check does nothing until it is executed"]
pub struct Check {
    run: Run,
    limits: Limits,
    rounds: u32,
    terms: u64,
    draws: u64,
    bounds: bool,
    every_layout: bool,
    progress: Box<dyn Fn(u64) + Send>,
}

impl Run {
    /// A check of every way in which this run could go.
    pub fn check(self) -> Check {
        let (limits, progress) = (Limits::default(), Box::new(|_| {}));
        Check {
            run: self,
            limits,
            rounds: 2,
            terms: 2,
            draws: 4,
            bounds: true,
            every_layout: false,
            progress,
        }
    }
}

impl Check {
    /// Gives up beyond so many states: ten million unless set.
    pub fn states(mut self, states: u64) -> Self {
        self.limits.states = states;
        self
    }

    /// Gives up when the search holds about so many bytes: 1 GiB unless set.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.limits.memory = bytes;
        self
    }

    /// Follows a randomised algorithm through so many rounds: 2 unless set.
    pub fn rounds(self, rounds: u32) -> Self {
        Self { rounds, ..self }
    }

    /// Follows an algorithm with terms up to this one: 2 unless set.
    pub fn terms(self, terms: u64) -> Self {
        Self { terms, ..self }
    }

    /// Tries at most so many values of each draw, the highest and the lowest others: 4 unless set.
    pub fn draws(self, draws: u64) -> Self {
        Self { draws, ..self }
    }

    /// Leaves out the second and larger search, which holds every run to the message bounds.
    pub fn without_bounds(self) -> Self {
        Self { bounds: false, ..self }
    }

    /// Checks every layout of the ids 1 to n in turn, for at most 8 nodes. They share the states.
    pub fn every_layout(self) -> Self {
        Self { every_layout: true, ..self }
    }

    /// Calls `progress` now and then, with how many states the present search has been through.
    pub fn on_progress(self, progress: impl Fn(u64) + Send + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Searches on this thread, which it blocks until it is done.
    pub fn execute(&self) -> Result<Findings, Error> {
        let (began, judge) = (Instant::now(), self.run.algorithm.0.judge());
        drop(judge.and_then(Judge::take_failure));
        let findings = if self.every_layout {
            self.each_layout()
        } else {
            self.search(&self.run, self.limits)
        };
        if let Some(failure) = judge.and_then(Judge::take_failure) {
            return Err(ProgramError::of_judge(failure).into());
        }
        let mut findings = findings?;
        if let Some(counterexample) = &findings.counterexample
            && let Err(Error::Program(mut error)) = counterexample.run.inline()
        {
            error.run.iter_mut().for_each(|failed| failed.replay = Some(self.command_line()));
            return Err(error.into());
        }
        let audited = self.run.algorithm.0.program().filter(|_| self.run.audited);
        if let Some(impurity) = audited.and_then(Program::audit) {
            let fix = "a check needs each answer to depend only on the call";
            return Err(Refusal::new(impurity.words, fix).into());
        }
        findings.wall_ms = began.elapsed().as_micros() as f64 / 1e3;
        Ok(findings)
    }

    /// The `hustings` command that makes this check again.
    pub(crate) fn command_line(&self) -> String {
        let usual = self.run.clone().check();
        let numbers = [
            ("budget", self.limits.states, usual.limits.states),
            ("memory", (self.limits.memory >> 20) as u64, (usual.limits.memory >> 20) as u64),
            ("rounds", self.rounds.into(), usual.rounds.into()),
            ("terms", self.terms, usual.terms),
            ("draws", self.draws, usual.draws),
        ];
        let mut words = vec![Run { budget: None, ..self.run.clone() }.command("check")];
        let unusual = numbers.into_iter().filter(|(_, value, usual)| value != usual);
        words.extend(unusual.map(|(option, value, _)| format!("--{option} {value}")));
        words.extend(self.every_layout.then(|| "--ids all".to_owned()));
        words.extend((!self.bounds).then(|| "--no-bounds".to_owned()));
        words.join(" ")
    }

    fn each_layout(&self) -> Result<Findings, Error> {
        let nodes = self.run.prepare()?.plan.network.nodes();
        if nodes > MOST_NODES_FOR_EVERY_LAYOUT {
            let cause = format!("{nodes} nodes have too many layouts of ids to check them all");
            return Err(
                Refusal::new(cause, format!("take at most {MOST_NODES_FOR_EVERY_LAYOUT}")).into()
            );
        }
        let mut ids: Vec<u64> = (1..=nodes as u64).collect();
        let (mut states, mut steps, mut depth, mut tallied) = (0, 0, 0, 0);
        loop {
            let limits =
                Limits { states: self.limits.states.saturating_sub(states), ..self.limits };
            let mut found = self.search(&self.run.clone().ids(Ids::List(ids.clone())), limits)?;
            (states, steps, depth) =
                (states + found.states, steps + found.steps, depth.max(found.depth));
            tallied += found.tallied_states.unwrap_or(0);
            let is_complete = found.is_ok() && !next_permutation(&mut ids);
            if is_complete {
                found.coverage.vary_layouts((1..=nodes as u64).product());
            }
            if is_complete || !found.is_ok() {
                let tallied_states = found.tallied_states.map(|_| tallied);
                return Ok(Findings { states, steps, depth, tallied_states, ..found });
            }
        }
    }

    fn search(&self, run: &Run, limits: Limits) -> Result<Findings, Error> {
        let spec = run.algorithm.spec();
        require_asynchrony(&spec)?;
        if self.rounds == 0 || self.terms == 0 || self.draws == 0 {
            let cause = "a check of no rounds, terms or draws would find nothing";
            return Err(Refusal::new(cause, "ask for at least one of each").into());
        }
        let plan = Run { chaos: false, clock: Clock::Virtual, ..run.clone() }.prepare()?.plan;
        if !plan.faults.slow_spans.is_empty() {
            let cause = "a check tries every order of steps, so `--slow` would be ignored";
            return Err(Refusal::new(cause, "leave it out").into());
        }
        let bounds = |facts: &Facts| run.algorithm.0.bounds(facts);
        let scenario = Scenario {
            network: &plan.network,
            spec: &spec,
            bounds: self.bounds.then_some(&bounds),
            starts: scenario::starts(run, &spec, &plan),
            reorder: plan.links != Links::Fifo,
            lossy: plan.faults.loss > 0.0 || plan.faults.lossy_spans.iter().any(|it| it.1 > 0.0),
            duplicating: plan.faults.duplicate > 0.0
                || plan.faults.duplicating_spans.iter().any(|it| it.1 > 0.0),
            faults: scenario::faults(&plan, &spec),
            chaos: if run.chaos { scenario::chaos(plan.network.nodes()) } else { Vec::new() },
            until: scenario::until(run, &spec, &plan)?,
            terms: self.terms,
            rounds: self.rounds,
            draws: self.draws,
            limits,
            progress: &self.progress,
        };
        let mut survey = match run.algorithm.0.boxed(&plan.network) {
            Ok(machines) => hustings_check::survey(&scenario, &machines),
            // Making a node panics, as a replay of no steps will tell.
            Err(_) => Survey {
                counterexample: Some(Script { is_counterexample: true, ..Script::default() }),
                ..Survey::default()
            },
        };

        if survey.observed.read_clock && spec.timing != Timing::Clocks {
            let cause = format!("{} reads its clock, which this check would hold still", spec.name);
            return Err(Refusal::new(cause, "declare `Timing::Clocks` in its `Spec`").into());
        }
        let script = survey.counterexample.take();
        let counterexample = script.map(|script| Counterexample::new(run, script)).transpose()?;
        let stopped_at = survey.limit.map(|limit| match limit {
            Limit::States => format!("the budget of {} states", self.limits.states),
            Limit::Memory => format!("the memory limit of {} MiB", self.limits.memory >> 20),
        });
        // With every run cut short, no promise about an end has been put to the test.
        let none_ends = counterexample.is_none() && survey.cut > 0 && !survey.rests;
        let last = match survey.observed.later_term {
            true => format!("term {}", self.terms),
            false => format!("round {}", self.rounds),
        };
        let stopped_at =
            stopped_at.or(none_ends.then(|| format!("{last}, by which no run has ended")));
        let violations = match &counterexample {
            Some(counterexample) => counterexample.violations.clone(),
            None if stopped_at.is_none() && spec.is_about_outputs() && !survey.observed.outputs => {
                vec![NO_OUTPUT.to_owned()]
            }
            None => Vec::new(),
        };
        Ok(Findings {
            algorithm: spec.name,
            topology: plan.network.topology().to_string(),
            seed: run.seed,
            verdict: match (violations.is_empty(), &stopped_at) {
                (false, _) => Verdict::Violated,
                (true, Some(_)) => Verdict::Incomplete,
                (true, None) => Verdict::Ok,
            },
            violations,
            states: survey.states,
            steps: survey.steps,
            depth: survey.depth,
            tallied_states: survey.tallied_states,
            stopped_at,
            coverage: Coverage::new(&scenario, &survey, &run.algorithm),
            counterexample,
            wall_ms: 0.0,
        })
    }
}

/// Puts `items` in the next order by the alphabet, and says whether there was one.
fn next_permutation(items: &mut [u64]) -> bool {
    let Some(pivot) = items.windows(2).rposition(|pair| pair[0] < pair[1]) else { return false };
    items[pivot + 1..].reverse();
    let successor = items[pivot + 1..].partition_point(|&item| item < items[pivot]);
    items.swap(pivot, pivot + 1 + successor);
    true
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("run", &self.run).finish_non_exhaustive()
    }
}

/// What a [`Check`] found. Serialised, it is the JSON of `hustings check`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[must_use = "a check that finds a violation still gives findings"]
pub struct Findings {
    /// The algorithm's name.
    pub algorithm: &'static str,
    /// The topology's spec, or the path of its file.
    pub topology: String,
    /// The seed that gives this network again.
    pub seed: u64,
    /// The verdict, which holds as far as the `coverage` says.
    pub verdict: Verdict,
    /// The reasons for [`Verdict::Violated`]. If no run gives an output, there is no one counterexample.
    pub violations: Vec<String>,
    /// How many distinct states were reached.
    pub states: u64,
    /// How many steps lead between them.
    pub steps: u64,
    /// How many steps from the beginning the search got.
    pub depth: u32,
    /// How many states the second search reached, in which messages are counted.
    pub tallied_states: Option<u64>,
    /// The limit that made the check incomplete.
    pub stopped_at: Option<String>,
    /// What was and was not varied and verified.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// A run that goes wrong.
    pub counterexample: Option<Counterexample>,
    /// How long the check took, in milliseconds.
    pub wall_ms: f64,
}

impl Findings {
    /// Whether every run was searched, and none goes wrong.
    pub fn is_ok(&self) -> bool {
        self.verdict == Verdict::Ok
    }
}

/// How a check turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// No run goes wrong.
    Ok,
    /// One does.
    Violated,
    /// None was found before the states or the memory ran out, or no run ends within the rounds.
    Incomplete,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
