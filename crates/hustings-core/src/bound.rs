//! Proven limits on what a run may cost.

use std::collections::BTreeMap;
use std::fmt;

/// The figures of a run in which bounds are stated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    /// The number of nodes, at least 1.
    pub n: u64,
    /// The number of links.
    pub e: u64,
    /// The number of nodes that really started by themselves, at least 1.
    pub k: u64,
    /// The lowest id among those nodes.
    pub lowest_initiator: u64,
    /// The rounds that nodes reported.
    pub rounds: Measured,
    /// The other figures that they reported, by name.
    pub measures: BTreeMap<&'static str, Measured>,
    /// What stands for any other name.
    unreported: Measured,
}

impl Facts {
    /// The facts of a run in which nothing was measured.
    pub fn new(n: u64, e: u64, k: u64) -> Self {
        Self { n, e, k, ..Self::default() }
    }

    /// What was reported under `name`: all zero if nothing was.
    pub fn measure(&self, name: &str) -> Measured {
        self.measures.get(name).copied().unwrap_or(self.unreported)
    }

    /// The same run, had every figure that nodes report been `value`. Bounds that differ between two
    /// values rest on those reports.
    #[doc(hidden)]
    pub fn reporting(&self, value: u64) -> Self {
        let all = Measured { count: value, distinct: value, sum: value, peak: value };
        Self { rounds: all, measures: BTreeMap::new(), unreported: all, ..*self }
    }
}

/// A summary of the values that nodes reported under one name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measured {
    /// How many reports there were.
    pub count: u64,
    /// How many different values they held.
    pub distinct: u64,
    /// The sum of the values.
    pub sum: u64,
    /// The greatest value.
    pub peak: u64,
}

/// What a [`Bound`] limits.
///
/// Later releases add variants, so match with a wildcard. The collector has none, and so cannot
/// compile with one that it does not judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Quantity {
    /// All messages, announcements included.
    Messages,
    /// The messages of one kind.
    Kind(&'static str),
    /// The messages of several kinds together.
    Kinds(&'static [&'static str]),
    /// The time from the first start until the last node has its result, in units of the run's
    /// longest message delay, rounded up. Times are known only on the virtual clock.
    TimeFromFirstStart,
    /// The same, from the last start that counted.
    TimeFromLastStart,
    /// On a synchronous network, the tick of the last delivery.
    LastTick,
    /// The greatest value that a node reported under this name.
    Peak(&'static str),
}

impl Quantity {
    /// The kinds of message that it names.
    pub fn kinds(&self) -> &[&'static str] {
        match self {
            Self::Kind(kind) => std::slice::from_ref(kind),
            Self::Kinds(kinds) => kinds,
            _ => &[],
        }
    }

    /// The quantity has just this value.
    pub fn exactly(self, value: impl Into<u128>) -> Bound {
        let value = value.into();
        self.between(value, value)
    }

    /// The quantity does not exceed `most`.
    pub fn at_most(self, most: impl Into<u128>) -> Bound {
        self.between(0_u128, most)
    }

    /// The quantity lies within these limits, both included.
    pub fn between(self, least: impl Into<u128>, most: impl Into<u128>) -> Bound {
        Bound { quantity: self, least: least.into(), most: most.into() }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Messages => f.write_str("messages"),
            Self::Kind(kind) => write!(f, "{kind} messages"),
            Self::Kinds(kinds) => write!(f, "{} messages", kinds.join(" + ")),
            Self::TimeFromFirstStart => f.write_str("delays from the first start"),
            Self::TimeFromLastStart => f.write_str("delays from the last start"),
            Self::LastTick => f.write_str("last tick"),
            Self::Peak(name) => write!(f, "highest {name}"),
        }
    }
}

/// Limits on one [`Quantity`], made by its methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bound {
    /// What is limited.
    pub quantity: Quantity,
    /// The least that it may be.
    pub least: u128,
    /// The most that it may be.
    pub most: u128,
}

impl Bound {
    /// Whether `value` lies within the limits.
    pub fn allows(&self, value: u128) -> bool {
        (self.least..=self.most).contains(&value)
    }
}

/// Shows the limits alone, as in `at most 12`.
impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.least, self.most) {
            (least, most) if least == most => write!(f, "exactly {most}"),
            (0, most) => write!(f, "at most {most}"),
            (least, most) => write!(f, "{least} to {most}"),
        }
    }
}
