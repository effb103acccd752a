//! The collector, which verifies a run. Depend on `hustings`, which re-exports what users need.
//!
//! It is independent of the algorithms: it sees the network, the driver's counts and the outcomes
//! that nodes report, and never a machine's state. What it remembers of a node is a [`Standing`]. A
//! [`Judge`] checks the standings against the algorithm's promises. A [`Collector`] has it do so at
//! the end of a run, and the exhaustive checker in every state.

mod collector;
mod costs;
mod flaw;
mod judge;
mod kept;
mod leadership;
mod meals;
mod promises;
mod report;
mod scene;
mod standing;

pub use collector::{Collector, Conclusion};
pub use costs::misspelt_kind;
pub use flaw::{Cause, Findings, Flaw};
pub use judge::Judge;
pub use report::{BoundCheck, Messages, NodeName, NodeTraffic, Report, Time, Tree, Verdict, Waits};
pub use standing::Standing;
