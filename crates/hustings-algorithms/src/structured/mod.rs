//! Complete and bipartite graphs, tori and hypercubes, where knowing the shape saves messages.
//!
//! Nothing here needs links that keep messages in order. Every election ends with exactly n - 1
//! announcements, and a node that has heard the result forgets the rest and falls silent. On a
//! hypercube, d is the dimension.
//!
//! # The contest
//!
//! A candidate *claims* a node by sending it its *strength*: first its rank, which measures its
//! progress, and then its id. A node with no owner grants the claim unless it is stronger itself. A
//! node that has an owner first *asks* that owner, and changes hands only if the owner is weaker
//! than the claim. Whoever gives way is out of the running. Nobody is told no: a loser just never
//! hears back.
//!
//! Two things follow. A node leaves its owner only once that owner has stopped for good, and at a
//! lower strength, so candidates that reach the same rank did so with disjoint sets of nodes. And
//! nothing stops the candidate whose final strength is the greatest, so one of them gets through.
//!
//! A claim costs at most four messages. One that is granted takes at most six delays, since it may
//! wait for one other to be settled.
//!
//! Three short cuts look harmless, but are not. If a node changes hands without asking, its old
//! owner still counts it, and two may win. If a winner stays in the contest, it may give way to a
//! second winner. If a beaten owner gives way to anyone, its nodes can lift a second candidate to
//! the same rank, and the count fails.
//!
//! # Arcs, blocks and combs
//!
//! With a sense of direction, fix a stride w. A candidate's *block* is the w - 1 nodes after it,
//! and its *comb* is every w-th node from it on. The gaps of a comb are at most w, so it meets
//! every other candidate or its block. A candidate that owns both its block and its comb has
//! therefore won, with far less than a majority. Where w does not divide n, the last gap is only
//! shorter.
//!
//! Before it may claim, a candidate grows an *arc* of w nodes by annexing the arc after its own, so
//! at most n/w get that far. Each node also wakes two others, once. This serves only to keep
//! further candidates from starting. Without it, they could go on starting one after another round
//! the ring, for a time of about n.

mod bipartite;
pub(crate) mod capture;
pub(crate) mod chordal;
mod chordal_log;
mod chordal_sqrt;
pub(crate) mod contest;
pub(crate) mod hypercube;
pub(crate) mod hypercube_broadcast;
pub(crate) mod port_set;
mod sifting_election;
pub(crate) mod torus_rendezvous;
mod unoriented_broadcast;
mod unoriented_election;
mod waves;

pub use self::bipartite::Bipartite;
pub use self::capture::Capture;
pub use self::chordal_log::ChordalLog;
pub use self::chordal_sqrt::ChordalSqrt;
pub use self::hypercube::Hypercube;
pub use self::hypercube_broadcast::HypercubeBroadcast;
pub use self::sifting_election::SiftingElection;
pub use self::torus_rendezvous::TorusRendezvous;
pub use self::unoriented_broadcast::UnorientedBroadcast;
pub use self::unoriented_election::UnorientedElection;
