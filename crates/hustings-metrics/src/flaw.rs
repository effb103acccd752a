//! What is amiss in a run: as a cause for programs to compare, and as a sentence for people.

use hustings_core::{BreachKind, Quantity};

/// One thing that is amiss.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// Its kind.
    pub cause: Cause,
    /// Its particulars, as a sentence.
    pub words: String,
}

/// A kind of [`Flaw`]. Two runs fail alike if they share one.
///
/// The most telling come first: what makes the rest meaningless, then what is wrong, then what is
/// missing, and last what only costs too much.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the sentence of each is where it is found")]
pub enum Cause {
    Impure,
    Breach(BreachKind),
    Panic,
    AllCrashed,

    SeveralLeaders,
    TwoLeadersInATerm,
    TwoLeases,
    Clash,
    NoAgreement,
    Invalid,
    Invariant(&'static str),
    Judged,
    Disagreement,
    Retraction,
    NoLeader,
    WrongLeader,
    Termless,
    TokensFall,
    SameName,
    NameOutOfRange,
    BrokenTree,
    NotMinimal,
    WrongPayload,
    WrongMeeting,
    Wavering,
    Overtaken,
    GaveUp,
    Unsteady,

    NoStart,
    Undecided,
    NoOutput,
    NoTerm,
    NoLease,
    Unnamed,
    NoParent,
    Uninformed,
    Unmet,
    Hungry,
    NoMeal,
    Cycle,

    Bound(Quantity),
    StillBusy,
    Mean,
    UnusedLink,
    MisspeltKind,
    Unreported,
}

impl Cause {
    /// The flaw of this kind that these `words` tell.
    pub fn told(self, words: impl Into<String>) -> Flaw {
        Flaw { cause: self, words: words.into() }
    }
}

/// All that is amiss.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// What is wrong.
    pub violations: Vec<Flaw>,
    /// What nodes still owed when the run ended.
    pub stalls: Vec<Flaw>,
}

impl Findings {
    pub(crate) fn violate(&mut self, cause: Cause, words: impl Into<Option<String>>) {
        self.violations.extend(words.into().map(|words| cause.told(words)));
    }

    pub(crate) fn stall(&mut self, cause: Cause, words: impl Into<Option<String>>) {
        self.stalls.extend(words.into().map(|words| cause.told(words)));
    }
}
