//! Complete and bipartite graphs, tori and hypercubes, where knowing the shape saves messages.
//!
//! Nothing here needs links that keep messages in order. Every election ends with exactly n - 1
//! announcements, and a node that has heard the result forgets the rest and falls silent. On a
//! hypercube, d is the dimension.

pub mod bipartite;
pub mod capture;
pub mod chordal;
pub mod contest;
pub mod hypercube;
pub mod hypercube_broadcast;
mod port_set;
pub mod torus_rendezvous;
pub mod unoriented_broadcast;
pub mod unoriented_election;

pub use self::port_set::PortSet;

/// What the source of a broadcast has to say. Its value plays no part.
const PAYLOAD: u64 = 42;
