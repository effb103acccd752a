//! The world of a process.

mod interrupt;
mod place;
mod sink;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::path::Path;

use hustings::{Clock, Error, ReadOptions, Report, Topology, Trial};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use tokio::runtime::Builder;

pub(crate) use self::sink::Sink;

pub(crate) fn stdout() -> Box<dyn Write> {
    Box::new(io::stdout().lock())
}

/// Writes a line to stderr, if it is open.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Here a result is only printed.
pub(crate) fn offer(_result: &impl Serialize) {}

/// Progress on stderr, if that is a terminal: a bar where the `total` is known, else a counter.
pub(crate) fn progress(total: Option<u64>, unit: &'static str) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => {
            (ProgressBar::new(total), "{bar:30} {human_pos}/{human_len} {msg}, {eta} left")
        }
        None => (ProgressBar::no_length(), "{spinner} {human_pos} {msg} in {elapsed}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are well formed");
    bar.with_style(style).with_message(unit).with_finish(ProgressFinish::AndClear)
}

pub(crate) fn open(path: &Path) -> io::Result<impl Read> {
    File::open(path)
}

pub(crate) fn read_topology(path: &str, options: &ReadOptions) -> anyhow::Result<Topology> {
    Ok(Topology::read(path, options)?)
}

/// A process has room for any network that can be built.
pub(crate) fn admit(_topology: &Topology) -> anyhow::Result<()> {
    Ok(())
}

pub(crate) fn run_as_tasks(
    trial: Trial,
    clock: Clock,
    threads: Option<NonZeroUsize>,
) -> Result<Report, Error> {
    // On the virtual clock one node steps at a time, so more threads would not help.
    let usual = match clock {
        Clock::Real => std::thread::available_parallelism()?,
        _ => NonZeroUsize::MIN,
    };
    let runtime = match threads.unwrap_or(usual).get() {
        1 => Builder::new_current_thread().enable_time().build(),
        threads => Builder::new_multi_thread().worker_threads(threads).enable_time().build(),
    };
    runtime?.block_on(trial.into_future())
}
