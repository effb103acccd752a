//! What a program did in place of answering as it should.

use std::fmt;

use hustings_core::{Breach, BreachKind};

use super::excerpt;
use crate::shrink::{Effort, Smallest, shrink};
use crate::{Report, Run};

/// What a program did wrong, before it is known where.
#[derive(Clone, Debug)]
pub(super) struct Misdeed {
    pub(super) kind: BreachKind,
    /// A phrase that follows the program's name.
    pub(super) did: String,
    pub(super) stderr: String,
}

impl Misdeed {
    pub(super) fn new(kind: BreachKind, did: impl Into<String>) -> Self {
        Self { kind, did: did.into(), stderr: String::new() }
    }

    /// It gave this `line`, which is against the contract.
    pub(super) fn answered(line: &str, why: &str) -> Self {
        Self::new(BreachKind::Contract, format!("answered `{}`, but {why}", excerpt(line)))
    }

    pub(super) fn breach(self, command: &str, when: &str) -> Breach {
        let words = format!("{when}, the program `{}` {}", excerpt(command), self.did);
        Breach { kind: self.kind, words, stderr: self.stderr }
    }
}

/// What a [`Program`](crate::Program) did in place of answering as it should, and when.
#[derive(Clone, Debug)]
pub struct ProgramError {
    pub(crate) breach: Box<Breach>,
    /// `None` if the program did not start.
    pub(crate) run: Option<Box<FailedRun>>,
}

/// The run that an error ended.
#[derive(Clone, Debug)]
pub(crate) struct FailedRun {
    pub(crate) run: Run,
    pub(crate) report: Report,
    pub(crate) replay: Option<String>,
}

impl ProgramError {
    pub(crate) fn of_judge(words: String) -> Self {
        let breach = Breach { kind: BreachKind::Judge, words, stderr: String::new() };
        Self { breach: Box::new(breach), run: None }
    }

    /// The seed of the run that it ended, unless the program did not start.
    pub fn seed(&self) -> Option<u64> {
        Some(self.run.as_ref()?.run.seed)
    }

    /// The command that makes it again, unless the run followed a schedule.
    pub fn replay(&self) -> Option<&str> {
        self.run.as_ref()?.replay.as_deref()
    }

    /// The last lines of the program's stderr, where that was kept from the terminal.
    pub fn stderr(&self) -> &str {
        &self.breach.stderr
    }

    /// Searches for the smallest run that ends likewise, and tells its steps. From now on the
    /// program's stderr is kept from the terminal, since it will fail many times. There is no such
    /// search if it was a judge that failed.
    pub fn smallest(&self) -> Option<Smallest> {
        let FailedRun { run, replay, .. } = &**self.run.as_ref()?;
        run.algorithm.0.program().filter(|_| self.breach.kind != BreachKind::Judge)?.pool.hush();
        let mut smallest = shrink(run, Effort::BRIEF)?;
        if run.script.is_some() {
            smallest.replay = replay.clone().unwrap_or_default();
        }
        Some(smallest)
    }
}

impl fmt::Display for ProgramError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.breach.words)
    }
}

impl std::error::Error for ProgramError {}

impl PartialEq for ProgramError {
    fn eq(&self, other: &Self) -> bool {
        self.breach == other.breach
    }
}

impl Eq for ProgramError {}
