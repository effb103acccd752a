//! Elections that survive crashes. They never end, since a leader may fail at any time.

mod bully;
mod common;
mod omega;
mod raft_election;

pub use bully::Bully;
pub use omega::Omega;
pub use raft_election::RaftElection;
