//! Why a file was refused.

use std::fmt;
use std::path::{Path, PathBuf};

use hustings_core::Refusal;

/// Why a file could not be read. It shows as `FILE:LINE: cause; fix`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    path: PathBuf,
    line: Option<usize>,
    cause: String,
    fix: String,
}

impl ReadError {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line at fault, counted from 1, unless it is the file as a whole.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What would put it right.
    pub fn fix(&self) -> &str {
        &self.fix
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}; {}", self.cause, self.fix)
    }
}

impl std::error::Error for ReadError {}

/// Why an algorithm that uses weights is refused, where `error` tells of a gap in them.
pub(super) fn refusal_for_gap(error: &ReadError) -> Refusal {
    let ReadError { path, line, cause, fix } = error;
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let fix = format!("{fix}, or give `--weight none` to let all edges weigh the same");
    Refusal::new(format!("{}{line}: {cause}", path.display()), fix)
}

/// An error as a reader sees it: by byte offset, so that lines are counted only on failure.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    offset: Option<usize>,
    cause: String,
    fix: String,
}

impl Fault {
    pub(super) fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { offset: None, cause: cause.into(), fix: fix.into() }
    }

    pub(super) fn at(offset: usize, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { offset: Some(offset), ..Self::new(cause, fix) }
    }

    /// The text ends inside `what`, which begins at `offset`.
    pub(super) fn unclosed(offset: usize, what: &str) -> Self {
        let cause = format!("{what} is never closed");
        Self::at(offset, cause, "close it, or get the whole file if this one is cut off")
    }

    pub(super) fn too_deep(offset: usize) -> Self {
        Self::at(offset, format!("the nesting is more than {MAX_DEPTH} deep"), "flatten it")
    }

    pub(super) fn locate(self, path: &Path, text: &str) -> ReadError {
        let line = |offset| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let Self { offset, cause, fix } = self;
        ReadError { path: path.to_owned(), line: offset.map(line), cause, fix }
    }
}

/// Text from a file, made fit for a message: short, on one line, and in backticks.
pub(super) fn quoted(text: &str) -> String {
    match text.parse::<char>() {
        Ok(unseen) if unseen.is_control() => format!("the character U+{:04X}", u32::from(unseen)),
        _ => format!("`{}`", one_line(text, 60)),
    }
}

/// The first few of `names`, each [`quoted`].
pub(super) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names = names.into_iter().filter(|name| !name.as_ref().is_empty());
    names.take(24).map(|name| quoted(name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// The first `most` characters of `text`, with blanks for control characters.
pub(super) fn one_line(text: &str, most: usize) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut line: String = chars.by_ref().take(most).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}

/// "1 self-loop", "3 self-loops".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How deep lists, elements and subgraphs may nest.
pub(super) const MAX_DEPTH: usize = 100;

/// Where `part`, which is a slice of `text`, begins in it.
pub(super) fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}
