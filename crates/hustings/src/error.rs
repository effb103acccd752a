//! Why there is no report.

use std::io;

use crate::{ProgramError, ReadError, Refusal, Report};

/// Why a run could not be made. A run that is made and fails verification is no error: it gives a
/// [`Report`](crate::Report) with its verdict.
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
