//! Where a job's input comes from, and where its output goes.

/// Which of this process's streams a job shares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Streams {
    /// Stdin, stdout and stderr, and on Linux the terminal if there is one.
    All,
    /// It has no stdin.
    Output,
    /// It has no stdin, and its stdout goes to stderr too.
    Stderr,
}
