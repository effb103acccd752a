//! A run whose settings have been validated, and its execution.

mod admission;
mod observers;
mod settling;
mod starts;

use std::fmt;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use futures::FutureExt;
use futures::future::BoxFuture;
use hustings_core::{BreachKind, Detail, Ending, Event};
use hustings_metrics::{Cause, Collector, Conclusion};
use hustings_runtime::{Plan, Record};
use tokio::runtime::Handle;
use web_time::Instant;

pub(crate) use self::observers::RunObserver;
use self::observers::{Listener, Observers, Progress};
use self::settling::{Settling, settling};
use crate::error::FailedRun;
use crate::faults::Fault;
use crate::html::Html;
use crate::schedule::follow;
use crate::trace::Trace;
use crate::{AnyAlgorithm, Clock, Error, Program, ProgramError, Refusal, Report, Run, Verdict};

/// A [`Run`] that has passed every check, and has its network. Say who is to watch, then `.await`
/// it or run it [`inline`](Self::inline).
///
/// This is the moment to create output files: all that can still be refused is to run the real
/// clock inline.
#[must_use = "a trial does nothing until it is awaited"]
pub struct Trial {
    pub(crate) algorithm: AnyAlgorithm,
    pub(crate) plan: Plan,
    /// The faults in the plan that have times, each node by its id.
    pub(crate) faults: Vec<Fault>,
    run: Run,
    observers: Arc<Mutex<Observers>>,
}

impl Run {
    /// Builds the network and refuses what is wrong, but runs nothing yet.
    pub fn prepare(&self) -> Result<Trial, Refusal> {
        Trial::new(self)
    }

    /// Runs in one loop on this thread, by the virtual clock. The trace is the same as with tasks.
    pub fn inline(&self) -> Result<Report, Error> {
        self.prepare()?.inline()
    }

    /// The run so many seeds `later`, on the virtual clock and with no audit, to see what it reports.
    #[doc(hidden)]
    pub fn rehearse(&self, later: u64) -> Result<Report, Error> {
        self.clone().seed(self.seed.wrapping_add(later)).clock(Clock::Virtual).unaudited().inline()
    }
}

impl IntoFuture for Run {
    type Output = Result<Report, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move { self.prepare()?.await }.boxed()
    }
}

impl Trial {
    pub(crate) fn new(run: &Run) -> Result<Self, Refusal> {
        let spec = run.algorithm.spec();
        let (mut plan, faults) = admission::admit(run, &spec)?;
        if let Some(script) = &run.script {
            // A rehearsal that nobody watches, so that a misfit is refused before any output.
            follow(run, &plan, script)?;
        }
        let collector = Collector::new(spec, Arc::clone(&plan.network));
        let observers = Arc::new(Mutex::new(Observers { collector, others: Vec::new() }));
        plan.observer = observers.clone();
        Ok(Self { algorithm: run.algorithm.clone(), plan, faults, run: run.clone(), observers })
    }

    /// Writes every event to `out` as JSON Lines, buffered, as the run goes.
    ///
    /// A failed write ends the run with that error. If a pipe is closed, the run goes on untraced.
    pub fn trace(self, out: impl Write + Send + 'static) -> Self {
        let trace = Trace::new(out, &self.run, &self.plan);
        self.add_observer(trace)
    }

    /// Writes one self-contained HTML page that replays the run to `out`, when the run ends.
    ///
    /// Past 1,024 nodes, 5,000 links, 50,000 steps or messages, or 32 MB of states and messages,
    /// recording stops, and the page gives only the verdict and the tallies.
    pub fn html(self, out: impl Write + Send + 'static) -> Self {
        let html = Html::new(out, &self.run, &self.plan);
        self.add_observer(html)
    }

    /// Shows `observer` the events of the run, in at least this much `detail`.
    pub fn observe(self, detail: Detail, observer: impl FnMut(&Event) + Send + 'static) -> Self {
        self.add_observer(Listener { detail, observer })
    }

    /// Calls `progress` now and then during a long run, with about how many messages have been sent.
    pub fn on_progress(self, progress: impl FnMut(u64) + Send + 'static) -> Self {
        self.add_observer(Progress(progress))
    }

    pub(crate) fn add_observer(self, observer: impl RunObserver + 'static) -> Self {
        let mut observers = self.observers.lock().unwrap_or_else(PoisonError::into_inner);
        observers.others.push(Box::new(observer));
        drop(observers);
        self
    }

    /// Runs in one loop on this thread, by the virtual clock.
    pub fn inline(self) -> Result<Report, Error> {
        if self.run.clock == Clock::Real {
            let cause = "the inline engine has only the virtual clock";
            return Err(Refusal::new(cause, "run the real clock with `--engine tasks`").into());
        }
        let began = Instant::now();
        let record = match &self.run.script {
            Some(script) => follow(&self.run, &self.plan, script)?,
            None => self.algorithm.0.run_inline(self.plan.clone()),
        };
        self.conclude(record, began)
    }

    pub(crate) fn conclude(self, record: Record, began: Instant) -> Result<Report, Error> {
        let program = self.algorithm.0.program();
        let Record { ending, tally, virtual_time, trace_hash } = record;
        let (seed, until, wall_time) = (self.plan.seed, self.plan.until, began.elapsed());
        let error = match &ending {
            Ending::Breached(breach) if breach.kind.is_error() => Some(breach.clone()),
            _ => None,
        };
        let mut observers = self.observers.lock().unwrap_or_else(PoisonError::into_inner);
        let agreements = observers.collector.agreements().filter(|_| ending == Ending::TimeUp);
        let Settling { settles, flaw } =
            agreements.map(|it| settling(&self.run, &self.plan, &it)).unwrap_or_default();
        let end =
            Conclusion { seed, ending, tally, virtual_time, until, settles, wall_time, trace_hash };
        let mut report = observers.collector.report(end, |facts| self.algorithm.0.bounds(facts));
        report.faults = self.faults.iter().map(Fault::to_string).collect();
        let of_judge = report.causes.iter().position(|&it| it == Cause::Breach(BreachKind::Judge));
        let error = error
            .or(of_judge.map(|at| ProgramError::of_judge(report.violations[at].clone()).breach));
        let audited = program.filter(|_| self.run.audited && error.is_none());
        for flaw in flaw.into_iter().chain(audited.and_then(Program::audit)) {
            report.condemn(flaw);
        }
        if program.is_some() && report.messages.bound.is_none() {
            report
                .not_verified
                .push("a bound on messages: none applies to this program".to_owned());
        }
        let is_too_costly =
            self.algorithm.0.demands().is_some() && report.bounds.iter().any(|it| !it.held);
        if report.verdict == Verdict::Stalled && self.run.replays_counterexample()
            || report.verdict == Verdict::OutOfBudget && is_too_costly
        {
            report.verdict = Verdict::Violated;
        }
        observers.others.iter_mut().try_for_each(|observer| observer.finish(&report))?;
        let Some(breach) = error else { return Ok(report) };
        let replay = self.run.script.is_none().then(|| self.run.command_line());
        let run = Some(Box::new(FailedRun { run: self.run.clone(), report, replay }));
        Err(ProgramError { breach, run }.into())
    }
}

impl IntoFuture for Trial {
    type Output = Result<Report, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move {
            if self.run.script.is_some() {
                return self.inline();
            }
            Handle::try_current().map_err(|_| Error::NoRuntime)?;
            let began = Instant::now();
            let record = self.algorithm.0.run_tasks(self.plan.clone(), self.run.clock).await;
            self.conclude(record.ok_or(Error::NoRuntime)?, began)
        }
        .boxed()
    }
}

impl fmt::Debug for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trial").field("algorithm", &self.algorithm).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithms::EchoExtinction;
    use crate::{Delay, Ids};

    /// The hub of the star hears of 599 rising ids, and passes each on to 598 leaves.
    #[tokio::test]
    async fn a_flood_of_messages_ends_in_a_verdict() {
        let run = Run::new(EchoExtinction).topology("star:600".parse().unwrap());
        let run = run.ids(Ids::Ascending).delay(Delay::None).seed(1);
        for (capacity, verdict) in [(100_000, Verdict::OutOfBudget), (400_000, Verdict::Ok)] {
            let trial = |clock| {
                let mut trial = Trial::new(&run.clone().clock(clock)).unwrap();
                trial.plan.capacity = capacity;
                trial
            };
            let inline = trial(Clock::Virtual).inline();
            for report in [inline, trial(Clock::Virtual).await, trial(Clock::Real).await] {
                assert_eq!(report.unwrap().verdict, verdict, "capacity {capacity}");
            }
        }
    }
}
