//! The classical distributed algorithms, each a state machine without I/O.
//!
//! An algorithm has a module of its own, whose page gives its authors, assumptions, idea and cost.
//! In formulas, n counts the nodes, e the links and k the nodes that start by themselves, and
//! lg is the logarithm to base 2, rounded down.
//!
//! The machines and their messages are there to be read: follow a module's *Source* link. They are
//! hidden from these pages because they, and their `Debug` text, may change in any release.

pub mod graph;
pub mod naming;
pub mod resource;
pub mod ring;
pub mod structured;
pub mod then;

pub use graph::echo::Echo;
pub use graph::echo_adoption::EchoAdoption;
pub use graph::echo_all::EchoAll;
pub use graph::echo_extinction::EchoExtinction;
pub use graph::ghs::Ghs;
pub use graph::kkm::Kkm;
pub use graph::reductions::{ElectionToTree, TreeToElection};
pub use graph::tree::Tree;
pub use naming::itai_rodeh_echo::ItaiRodehEcho;
pub use naming::name_intervals::NameIntervals;
pub use naming::name_paths::NamePaths;
pub use resource::drinking::Drinking;
pub use resource::philosophers::Philosophers;
pub use ring::chang_roberts::ChangRoberts;
pub use ring::coin_flip::CoinFlip;
pub use ring::franklin::Franklin;
pub use ring::hirschberg_sinclair::HirschbergSinclair;
pub use ring::itai_rodeh::ItaiRodeh;
pub use ring::lelann::LeLann;
pub use ring::monte_carlo::MonteCarlo;
pub use ring::peterson::Peterson;
pub use ring::peterson_alternating::PetersonAlternating;
pub use ring::peterson_fibonacci::PetersonFibonacci;
pub use ring::time_slice::TimeSlice;
pub use ring::variable_speeds::VariableSpeeds;
pub use structured::bipartite::Bipartite;
pub use structured::capture::Capture;
pub use structured::chordal::{ChordalLog, ChordalSqrt};
pub use structured::hypercube::Hypercube;
pub use structured::hypercube_broadcast::HypercubeBroadcast;
pub use structured::torus_rendezvous::TorusRendezvous;
pub use structured::unoriented_broadcast::UnorientedBroadcast;
pub use structured::unoriented_election::UnorientedElection;
pub use then::Then;
