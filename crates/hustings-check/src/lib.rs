//! The exhaustive checker. Depend on `hustings`, which re-exports what users need.
//!
//! [`explore`] searches every reachable state of any [`Model`], breadth first, for a broken
//! invariant, a deadlock, or starvation on a weakly fair cycle.

mod explore;

pub use explore::{
    Counterexample, Exploration, Flaw, Limit, Limits, Model, Successors, Verdict, explore,
};
