//! Many runs, on all cores.

mod chart;
mod figures;
mod summary;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fmt, panic, thread};

use tokio::runtime::Builder;

pub use self::chart::{chart, distribution_chart};
pub use self::figures::{Figure, Row, Spread};
pub(crate) use self::summary::NO_OUTPUT;
use self::summary::Totals;
pub use self::summary::{ErrorRate, Failure, Summary};
use crate::shrink::{Effort, shrink};
use crate::{Clock, Engine, Error, Program, Refusal, Run, Verdict};

/// Runs that differ only in their seeds. [`Run::sweep`] makes one.
///
/// On the virtual clock the summary is the same on any number of threads.
///
/// ```
/// use hustings::{Run, algorithms::ChangRoberts};
///
/// let summary = Run::new(ChangRoberts).topology("ring:8".parse()?).sweep(500).execute()?;
/// assert!(summary.is_ok());
/// assert!(summary.messages.max <= 44);
/// # Ok::<(), hustings::Error>(())
/// ```
#[must_use = "a sweep does nothing until it is executed"]
pub struct Sweep {
    run: Run,
    runs: u64,
    engine: Engine,
    threads: NonZeroUsize,
    shrinks: bool,
    keeps_rows: bool,
    progress: Box<dyn Fn(u64) + Send + Sync>,
}

impl Run {
    /// So many runs, with one seed after another from this run's on.
    pub fn sweep(self, runs: u64) -> Sweep {
        Sweep::new(self, runs)
    }
}

impl Sweep {
    pub(crate) fn new(run: Run, runs: u64) -> Self {
        let engine = if run.clock == Clock::Real { Engine::Tasks } else { Engine::Inline };
        let threads = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Self {
            run,
            runs,
            engine,
            threads,
            shrinks: true,
            keeps_rows: false,
            progress: Box::new(|_| {}),
        }
    }

    /// Uses this engine. The default is inline, unless the clock is real.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// Makes so many runs at once, each on a thread of its own. The default is one for each core.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads, ..self }
    }

    /// Leaves out the search for the [smallest](Summary::smallest) failure.
    pub fn without_shrinking(self) -> Self {
        Self { shrinks: false, ..self }
    }

    /// Keeps the figures of each run, as the summary's [`rows`](Summary::rows).
    pub fn keep_rows(self) -> Self {
        Self { keeps_rows: true, ..self }
    }

    /// Calls `progress` as runs finish, with how many have since its last call.
    pub fn on_progress(self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Makes the runs, and blocks until they are done.
    pub fn execute(&self) -> Result<Summary, Error> {
        if self.runs == 0 {
            return Err(
                Refusal::new("a sweep of no runs shows nothing", "ask for at least 1").into()
            );
        }
        // A browser can start no thread.
        let alone = cfg!(target_family = "wasm");
        let totals = if alone { self.work(&AtomicU64::new(0)) } else { self.work_on_threads() }?;
        let mut summary = totals.summary(&self.run);
        if let Some(impurity) = self.run.algorithm.0.program().and_then(Program::audit) {
            let (seed, verdict, replay) =
                (self.run.seed, Verdict::Violated, self.run.command_line());
            summary.failures.retain(|failure| failure.seed != seed);
            summary
                .failures
                .insert(0, Failure { seed, verdict, violations: vec![impurity.words], replay });
            summary.error_rate = None;
        } else if self.shrinks && !summary.is_ok() {
            summary.smallest =
                shrink(&self.run.clone().seed(summary.failures[0].seed), Effort::usual(&self.run));
        }
        Ok(summary)
    }

    fn work_on_threads(&self) -> Result<Totals, Error> {
        let taken = AtomicU64::new(0);
        thread::scope(|scope| {
            let work =
                || self.work(&taken).inspect_err(|_| taken.store(self.runs, Ordering::Relaxed));
            let workers = (0..self.runs).take(self.threads.get());
            let workers = workers.map(|_| thread::Builder::new().spawn_scoped(scope, work));
            let (mut totals, mut errors) = (Totals::default(), Vec::new());
            for worker in workers.collect::<Result<Vec<_>, _>>()? {
                match worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic)) {
                    Ok(more) => totals.merge(more),
                    Err(error) => errors.push(error),
                }
            }
            // The first seed's, so that it is the same on any number of threads.
            let place = |error: &Error| match error {
                Error::Program(error) => error.seed().map(|seed| seed.wrapping_sub(self.run.seed)),
                _ => None,
            };
            errors.into_iter().min_by_key(place).map_or(Ok(totals), Err)
        })
    }

    fn work(&self, taken: &AtomicU64) -> Result<Totals, Error> {
        // Runs are taken in batches, so that tiny ones do not contend for the counter.
        let batch = (self.runs / 1024).clamp(1, 256);
        let runtime = match self.engine {
            Engine::Inline => None,
            Engine::Tasks => Some(Builder::new_current_thread().enable_time().build()?),
        };
        let (mut run, mut totals) = (self.run.clone().unaudited(), Totals::default());
        loop {
            let first = taken.fetch_add(batch, Ordering::Relaxed);
            if first >= self.runs {
                return Ok(totals);
            }
            let last = first.saturating_add(batch).min(self.runs);
            for index in first..last {
                run.seed = self.run.seed.wrapping_add(index);
                let trial = run.prepare()?;
                let report = match &runtime {
                    None => trial.inline(),
                    Some(runtime) => runtime.block_on(trial.into_future()),
                };
                totals.add(&run, report?, self.keeps_rows);
            }
            (self.progress)(last - first);
        }
    }
}

impl fmt::Debug for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, runs, .. } = self;
        f.debug_struct("Sweep").field("run", run).field("runs", runs).finish_non_exhaustive()
    }
}
