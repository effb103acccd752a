//! The classical distributed algorithms, each a state machine without I/O.
//!
//! The page of each algorithm gives its authors, assumptions, idea and cost. In formulas, n counts
//! the nodes, e the links and k the nodes that start by themselves, and lg is the logarithm to
//! base 2, rounded down.
//!
//! The machines and their messages are private, but are there to be read: follow an algorithm's
//! *Source* link.

mod explain;
pub mod fault_tolerant;
pub mod graph;
pub mod naming;
pub mod resource;
pub mod ring;
mod setting;
pub mod structured;
#[cfg(test)]
mod tests;
pub mod then;
mod words;

#[doc(hidden)]
pub use explain::explanation;
#[doc(no_inline)]
pub use fault_tolerant::{Bully, Omega, RaftElection};
#[doc(no_inline)]
pub use graph::{
    Echo, EchoAdoption, EchoAll, EchoExtinction, ElectionToTree, Ghs, Kkm, Tree, TreeToElection,
    YoYo,
};
#[doc(no_inline)]
pub use naming::{ItaiRodehEcho, NameIntervals, NamePaths};
#[doc(no_inline)]
pub use resource::{Drinking, Philosophers};
#[doc(no_inline)]
pub use ring::{
    ChangRoberts, CoinFlip, Franklin, HirschbergSinclair, ItaiRodeh, LeLann, MonteCarlo, Peterson,
    PetersonAlternating, PetersonFibonacci, TimeSlice, VariableSpeeds,
};
#[doc(no_inline)]
pub use structured::{
    Bipartite, Capture, ChordalLog, ChordalSqrt, Hypercube, HypercubeBroadcast, SiftingElection,
    TorusRendezvous, UnorientedBroadcast, UnorientedElection,
};
pub use then::Then;
