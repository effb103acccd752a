//! The world of a web worker, whose script provides the `host`: see `site/worker/host.js`.

use std::fmt::Display;
use std::io::{self, Cursor, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, ensure};
use hustings::{Clock, Error, ReadOptions, Refusal, Report, Topology, Trial};
use serde::Serialize;

use crate::content::Content;

const MOST_NODES: usize = 250_000;
const MOST_LINKS: usize = 1_000_000;

mod host {
    use wasm_bindgen::prelude::wasm_bindgen;

    #[wasm_bindgen(js_namespace = host)]
    extern "C" {
        pub(super) fn print(bytes: &[u8]);
        pub(super) fn offer(json: &str);
        pub(super) fn progress(done: f64, total: Option<f64>, unit: &str);
        pub(super) fn read(path: &str) -> Option<Vec<u8>>;
        pub(super) fn write(path: &str, bytes: &[u8]);
    }
}

struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        host::print(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn stdout() -> Box<dyn Write> {
    Box::new(Stdout)
}

/// Writes a line among those of the result, as a terminal would show it.
pub fn note(line: impl Display) {
    host::print(format!("{line}\n").as_bytes());
}

/// Gives the page the result as `--json` would print it, beside the text for people.
pub(crate) fn offer(result: &impl Serialize) {
    host::offer(&serde_json::to_string(result).expect("a result is plain data"));
}

/// The part of a terminal's progress bar that the subcommands use.
#[derive(Clone)]
pub(crate) struct Progress {
    done: Arc<AtomicU64>,
    total: Option<u64>,
    unit: &'static str,
}

impl Progress {
    pub(crate) fn set_position(&self, done: u64) {
        self.done.store(done, Ordering::Relaxed);
        host::progress(done as f64, self.total.map(|total| total as f64), self.unit);
    }

    pub(crate) fn inc(&self, more: u64) {
        self.set_position(self.done.load(Ordering::Relaxed) + more);
    }
}

pub(crate) fn progress(total: Option<u64>, unit: &'static str) -> Progress {
    Progress { done: Arc::default(), total, unit }
}

fn read(path: &str) -> io::Result<Vec<u8>> {
    host::read(path).ok_or_else(|| io::Error::other("no such file has been opened in the page"))
}

pub(crate) fn open(path: &Path) -> io::Result<impl Read> {
    read(&path.to_string_lossy()).map(Cursor::new)
}

pub(crate) fn read_topology(path: &str, options: &ReadOptions) -> anyhow::Result<Topology> {
    let bytes = read(path).with_context(|| format!("cannot read {path}"))?;
    Ok(Topology::from_bytes(path, bytes, options)?)
}

/// Refuses a network that would take more memory than a tab can count on.
pub(crate) fn admit(topology: &Topology) -> anyhow::Result<()> {
    ensure!(
        topology.nodes() <= MOST_NODES && topology.edges() <= MOST_LINKS,
        "{topology} is too large for a browser's tab, which takes at most {MOST_NODES} nodes and \
         {MOST_LINKS} links; take a smaller network, or use the command line"
    );
    Ok(())
}

/// A worker has one thread and cannot sleep. On the virtual clock, one loop makes the same run.
pub(crate) fn run_as_tasks(
    trial: Trial,
    clock: Clock,
    _threads: Option<NonZeroUsize>,
) -> Result<Report, Error> {
    if clock == Clock::Real {
        let cause = "a browser has only the virtual clock";
        return Err(Refusal::new(cause, "leave out `--clock`, or use the command line").into());
    }
    trial.inline()
}

/// An output file, which the page gets when it is whole.
pub(crate) struct Sink {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Sink {
    /// The page keeps outputs apart from inputs, so there is nothing that one could overwrite.
    pub(crate) fn open(
        path: &Path,
        content: Content,
        _inputs: &[Option<&Path>],
        _taken: &mut [PathBuf],
    ) -> anyhow::Result<Self> {
        content.check_extension(path)?;
        Ok(Self { path: path.to_owned(), bytes: Vec::new() })
    }

    pub(crate) fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.bytes.write_all(bytes)
    }

    pub(crate) fn finish(&mut self) -> io::Result<()> {
        if !self.bytes.is_empty() {
            host::write(&self.path.to_string_lossy(), &self.bytes);
        }
        Ok(())
    }
}
