//! The exhaustive checker. Depend on `hustings`, which re-exports what users need.
//!
//! [`explore`] searches every reachable state of any [`Model`], breadth first, for a broken
//! invariant, a deadlock, or starvation on a weakly fair cycle. [`survey`] does so for a network
//! of `Protocol` machines, with the promises that the collector verifies.

mod explore;
mod network;

pub use explore::{
    Counterexample, Exploration, Flaw, Limit, Limits, Model, Successors, Verdict, explore,
};
pub use network::{Fault, Observed, Scenario, Starts, Survey, WATCHED_FOR_HUNGER, survey};
