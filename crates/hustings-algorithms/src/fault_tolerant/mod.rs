//! Elections that survive crashes. They never end, since a leader may fail at any time.

mod bully;
mod omega;
mod raft_election;

use std::time::Duration;

pub use bully::Bully;
use hustings_core::{Family, Shape, Spec};
pub use omega::Omega;
pub use raft_election::RaftElection;

/// What they have in common.
fn spec(name: &'static str) -> Spec {
    Spec::new(name)
        .family(Family::FaultTolerant)
        .example("complete:5")
        .shape(Shape::Complete)
        .endless(Duration::from_secs(10))
}
