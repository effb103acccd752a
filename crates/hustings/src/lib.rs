//! Leader election and coordination on tokio.
//!
//! To **study an algorithm**, give it to a [`Run`]. Each node becomes a tokio task with an mpsc
//! inbox, and an independent collector verifies the result and holds the messages to their proven
//! bound.
//!
//! ```
//! use hustings::{Run, algorithms::Ghs};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), hustings::Error> {
//! let report = Run::new(Ghs).topology("grid:8x8".parse()?).seed(7).await?;
//! assert!(report.is_ok());
//! assert_eq!(report.leader, Some(64));
//! # Ok(())
//! # }
//! ```
//!
//! | To | See |
//! |---|---|
//! | choose an algorithm, by type or by name | [`algorithms`], [`catalogue`] |
//! | run it once, or on many seeds | [`Run`], [`Sweep`] |
//! | try every order of steps on a small network | `check`, a default feature |
//! | run it on a network from a file | [`Topology::read`] |
//! | write your own | [`protocol`]; in another language, [`Program`] |
//! | elect a leader or share devices in your own program | `service`, a default feature |

mod any;
mod boxed;
pub mod catalogue;
#[cfg(feature = "check")]
pub mod check;
mod counterexample;
mod engine;
mod error;
mod faults;
#[cfg(feature = "check")]
mod grade;
mod html;
mod initiators;
mod knows;
mod problem;
mod program;
#[cfg(feature = "quorum-lease")]
mod quorum_lease;
mod replay;
mod run;
mod schedule;
mod shell;
mod shrink;
#[doc(hidden)]
pub mod steering;
mod sweep;
mod trace;
mod trial;
mod worst;

pub use hustings_core::Refusal;
pub use hustings_metrics::{Report, Verdict};
pub use hustings_runtime::{Delay, Links};
#[cfg(feature = "service")]
#[doc(inline)]
pub use hustings_service as service;
pub use hustings_topology::{Format, Ids, Ports, ReadError, ReadOptions, Topology};

pub use self::any::AnyAlgorithm;
pub use self::engine::{Clock, Engine};
pub use self::error::{Error, ProgramError};
pub use self::faults::Target;
pub use self::initiators::Initiators;
pub use self::program::Program;
pub use self::run::{Elect, Run};
pub use self::schedule::Schedule;
pub use self::sweep::Sweep;
pub use self::trial::Trial;

pub mod algorithms {
    //! The algorithms that ship, each a state machine without I/O.
    //!
    //! The page of each gives its authors, assumptions, idea and cost. In formulas, n counts the
    //! nodes, e the links and k the nodes that start by themselves, and lg is the logarithm to
    //! base 2, rounded down. The machines and their messages are private, but are there to be read:
    //! follow an algorithm's *Source* link.

    pub use hustings_algorithms::{Then, fault_tolerant, naming, ring, structured, then};

    #[doc(no_inline)]
    pub use self::{
        fault_tolerant::{Bully, Omega, RaftElection},
        graph::{
            Echo, EchoAdoption, EchoAll, EchoExtinction, ElectionToTree, Ghs, Kkm, Tree,
            TreeToElection, YoYo,
        },
        naming::{ItaiRodehEcho, NameIntervals, NamePaths},
        resource::{Drinking, Philosophers},
        ring::{
            ChangRoberts, CoinFlip, Franklin, HirschbergSinclair, ItaiRodeh, LeLann, MonteCarlo,
            Peterson, PetersonAlternating, PetersonFibonacci, TimeSlice, VariableSpeeds,
        },
        structured::{
            Bipartite, Capture, ChordalLog, ChordalSqrt, Hypercube, HypercubeBroadcast,
            SiftingElection, TorusRendezvous, UnorientedBroadcast, UnorientedElection,
        },
    };

    #[cfg(feature = "quorum-lease")]
    pub use crate::quorum_lease::QuorumLease;

    // These two leave out the machines that the service drives itself.

    pub mod graph {
        //! Elections and spanning trees on trees and general graphs.

        pub use hustings_algorithms::graph::{
            Echo, EchoAdoption, EchoAll, EchoExtinction, ElectionToTree, Ghs, Kkm, Tree,
            TreeToElection, YoYo, kkm,
        };
    }

    pub mod resource {
        //! Sharing resources among neighbours, after Chandy and Misra.
        //!
        //! The service's locks follow the same rules, and add recovery.

        pub use hustings_algorithms::resource::{Drinking, Philosophers};
    }
}

#[doc(hidden)]
pub mod grading {
    //! What the `hustings` command builds assignments from. It may change in any release.

    pub use hustings_topology::decode_text;

    #[cfg(feature = "check")]
    pub use crate::grade::{Assignment, Method, PlannedTrial};
    pub use crate::problem::{Amendments, Favoured, Formula, Problem};
    pub use crate::program::{Claims, JudgeCommand};
}

pub mod protocol {
    //! What an algorithm is made of.
    //!
    //! A [`Protocol`] is one node's state machine: it does no I/O, and acts only through its
    //! [`Context`]. An [`Algorithm`] makes those machines, and states what they need, what they
    //! promise and what they may cost. [`Run`](crate::Run) takes any `Algorithm`.

    pub use hustings_core::{
        Algorithm, Bound, Context, Degree, Diameter, Driver, Facts, Family, Gist, Instance,
        Invariant, Knowledge, Lease, LinkKey, LinkKeys, LinkState, Mark, Measured, Message, Name,
        Neighbours, NodeId, NodeInput as Input, Outcome, Parameter, Port, Promise, Protocol,
        Quantity, Reported, Shape, Size, Spec, Starters, Stored, Ticks, Timer, Timing, Value,
        Winner, Wording,
    };
}

pub mod report {
    //! The parts of a [`Report`](crate::Report), what a [`Sweep`](crate::Sweep) gives, and what
    //! [`Trial::observe`](crate::Trial::observe) sees.

    pub use hustings_core::{Detail, Event, Happening, Packet};
    pub use hustings_metrics::{BoundCheck, Messages, NodeName, NodeTraffic, Time, Tree, Waits};

    pub use crate::counterexample::{Counterexample, Step};
    #[cfg(feature = "check")]
    pub use crate::grade::{Feedback, Grade, GradedTrial};
    pub use crate::shrink::Smallest;
    pub use crate::sweep::{
        ErrorRate, Failure, Figure, Row, Spread, Summary, chart, distribution_chart,
    };
    pub use crate::worst::Worst;
}
