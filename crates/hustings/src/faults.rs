//! The faults that are injected into a run.

mod chaos;
pub(crate) mod planning;

use std::convert::Infallible;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use crate::shell::word;

/// The node that a fault befalls. Make one from an id or from text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The node with this id, or an anonymous node with this index: `5`.
    Id(u64),
    /// The node with this label in the topology's file: `Paris`, or `label:5`.
    Label(String),
    /// Whoever leads then, or else would win without faults: `leader`. In a restart, the node that
    /// last crashed under that name.
    Leader,
}

impl From<u64> for Target {
    fn from(id: u64) -> Self {
        Self::Id(id)
    }
}

impl From<&str> for Target {
    fn from(text: &str) -> Self {
        match (text.trim(), text.trim().parse()) {
            (_, Ok(id)) => Self::Id(id),
            (text, _) if text.eq_ignore_ascii_case("leader") => Self::Leader,
            (text, _) => Self::Label(text.strip_prefix("label:").unwrap_or(text).to_owned()),
        }
    }
}

impl FromStr for Target {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Leader => f.write_str("leader"),
            Self::Label(label) if Self::from(label.as_str()) == *self => f.write_str(label),
            Self::Label(label) => write!(f, "label:{label}"),
        }
    }
}

/// A fault that is planned for a certain time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fault {
    Crash(Target, Duration),
    Restart(Target, Duration),
    Pause(Target, Range<Duration>),
    Partition(Vec<Target>, Range<Duration>),
    Cut([Target; 2], Range<Duration>),
    Loss(f64, Range<Duration>),
    Duplicate(f64, Range<Duration>),
    Slow(Duration, Range<Duration>),
}

impl Fault {
    pub(crate) fn span(&self) -> Range<Duration> {
        match self {
            &Self::Crash(_, time) | &Self::Restart(_, time) => time..time,
            Self::Pause(_, span)
            | Self::Partition(_, span)
            | Self::Cut(_, span)
            | Self::Loss(_, span)
            | Self::Duplicate(_, span)
            | Self::Slow(_, span) => span.clone(),
        }
    }

    pub(crate) fn targets_mut(&mut self) -> &mut [Target] {
        match self {
            Self::Crash(target, _) | Self::Restart(target, _) | Self::Pause(target, _) => {
                std::slice::from_mut(target)
            }
            Self::Partition(side, _) => side,
            Self::Cut(ends, _) => ends,
            Self::Loss(..) | Self::Duplicate(..) | Self::Slow(..) => &mut [],
        }
    }

    /// The option that gives it, and that option's value.
    pub(crate) fn option(&self) -> (&'static str, String) {
        let Range { start, end } = self.span();
        let (at, span) = (word(start), format!("{}..{}", word(start), word(end)));
        match self {
            Self::Crash(target, _) => ("crash", format!("{target}@{at}")),
            Self::Restart(target, _) => ("restart", format!("{target}@{at}")),
            Self::Pause(target, _) => ("pause", format!("{target}@{span}")),
            Self::Partition(side, _) => {
                let side: Vec<_> = side.iter().map(Target::to_string).collect();
                ("partition", format!("{}@{span}", side.join(",")))
            }
            Self::Cut([from, to], _) => ("cut", format!("{from},{to}@{span}")),
            Self::Loss(chance, _) => ("loss", format!("{chance}@{span}")),
            Self::Duplicate(chance, _) => ("duplicate", format!("{chance}@{span}")),
            Self::Slow(most, _) => ("slow", format!("{}@{span}", word(*most))),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (option, value) = self.option();
        write!(f, "--{option} {value}")
    }
}
