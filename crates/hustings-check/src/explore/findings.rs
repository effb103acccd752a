//! How far a search may go, and what it found.

use std::fmt::{self, Debug};

/// Where a search gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most distinct states. More than 4,000,000,000 count as that many.
    pub states: u64,
    /// The most bytes for the search's tables and queue and the model's caches. A queued state is
    /// reckoned from what it feeds to a hasher.
    pub memory: usize,
}

/// Ten million states and 1 GiB.
impl Default for Limits {
    fn default() -> Self {
        Self { states: 10_000_000, memory: 1 << 30 }
    }
}

/// One of the [`Limits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The number of states.
    States,
    /// The memory.
    Memory,
}

/// The result of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Exploration<A, S> {
    /// What was found.
    pub verdict: Verdict<A, S>,
    /// How many distinct states were reached.
    pub states: u64,
    /// How many steps were taken, to new states or known ones.
    pub steps: u64,
    /// How many steps from the beginning the search got.
    pub depth: u32,
    /// How many of the states may be the last of a run.
    pub at_rest: u64,
    /// How many were out of [scope](crate::Model::in_scope).
    pub cut: u64,
}

/// What a search found.
#[derive(Clone, Debug)]
pub enum Verdict<A, S> {
    /// Every state in scope was searched, and nothing is wrong.
    Ok,
    /// Something is wrong.
    Violated(Counterexample<A, S>),
    /// Nothing was found before this limit was reached.
    Incomplete(Limit),
}

/// A run that goes wrong. No shorter one breaks the invariant or comes to a bad rest, and none
/// reaches a starving cycle sooner.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counterexample<A, S> {
    /// What is wrong.
    pub flaw: Flaw,
    /// The state in which the run begins.
    pub first: S,
    /// Its steps.
    pub steps: Vec<A>,
    /// The state that they lead to.
    pub last: S,
    /// For starvation, the steps that lead from `last` back to it, and can repeat for ever.
    pub cycle: Vec<A>,
}

/// What is wrong in a [`Counterexample`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The [invariant](crate::Model::invariant) is broken, for this reason.
    Invariant(String),
    /// The system can come to [rest](crate::Model::at_rest) where it should not, for this reason.
    AtRest(String),
    /// The one with this bit [waits](crate::Model::waiting) for ever in a fair run.
    Starvation(u32),
}

/// The flaw, then a step on each line.
impl<A: Debug, S> fmt::Display for Counterexample<A, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.flaw {
            Flaw::Invariant(reason) | Flaw::AtRest(reason) => f.write_str(reason)?,
            Flaw::Starvation(waiter) => write!(f, "waiter {waiter} starves")?,
        }
        for (index, action) in self.steps.iter().chain(&self.cycle).enumerate() {
            if index == self.steps.len() {
                f.write_str("\nand then, for ever:")?;
            }
            write!(f, "\n{:4}. {action:?}", index + 1)?;
        }
        Ok(())
    }
}
