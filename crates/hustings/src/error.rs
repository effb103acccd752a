//! The errors that keep a run from giving a report.

use std::{fmt, io};

use hustings_core::{Breach, BreachKind};

use crate::{ReadError, Refusal, Report, Run};

/// Why a run could not be made. A run that is made and fails verification is no error: it gives a
/// [`Report`] with its verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is wrong, or the algorithm's needs are not met.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A topology file could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A [`Program`](crate::Program) did not answer as it should.
    #[error(transparent)]
    Program(#[from] ProgramError),
    /// Output could not be written, or a thread could not be started.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// No tokio runtime could see the run through.
    #[error("the run needs a live tokio runtime, with timers enabled if the clock is real")]
    NoRuntime,
}

impl Error {
    /// The report of the run that a program's failure ended, for those to whom that is a verdict too.
    pub(crate) fn into_report(self) -> Result<Report, Self> {
        match self {
            Self::Program(ProgramError { run: Some(failed), .. }) => Ok(failed.report),
            other => Err(other),
        }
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
