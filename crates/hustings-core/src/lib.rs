//! The types shared by the algorithms, the drivers that run them, and the collector that verifies a
//! run. Depend on `hustings`, which re-exports what users need.
//!
//! Two traits matter. A [`Protocol`] is one node's state machine: it does no I/O, and acts only
//! through its [`Context`]. An [`Algorithm`] makes those machines, and states what they need, what
//! they promise and what they may cost.

mod algorithm;
mod annotation;
mod bound;
mod breach;
mod choices;
mod event;
mod invariant;
#[cfg(feature = "json")]
mod json;
mod judge;
mod knowledge;
mod lifecycle;
mod outcome;
mod protocol;
mod random;
mod refusal;
mod script;
mod spec;
mod stored;
mod tally;
mod units;
mod value;

pub use algorithm::{Algorithm, Instance};
pub use annotation::{Gist, LinkState, Mark, Wording};
pub use bound::{Bound, Facts, Measured, Quantity};
pub use breach::{Breach, BreachKind};
pub use event::{Detail, Ending, Event, Happening, Observer, Packet};
pub use invariant::{Invariant, Reported};
#[cfg(feature = "json")]
pub use json::respelt;
pub use judge::JudgeProgram;
pub use knowledge::{
    Degree, Diameter, Knowledge, LinkKey, LinkKeys, Neighbours, NodeInput, Size, Surroundings,
};
pub use lifecycle::{Input, Life, Rejection, UNNAMED, dispatch};
pub use outcome::{Lease, Name, Outcome};
pub use protocol::{Context, Driver, Message, Protocol, Timer, driver_of};
pub use random::{Purpose, Random, mix};
pub use refusal::Refusal;
pub use script::{Cue, Letter, Move, Outage, Script};
pub use spec::{Family, Parameter, Promise, Shape, Spec, Starters, Timing, Winner};
pub use stored::Stored;
pub use tally::{KindCounts, Tally, Traffic};
pub use units::{NodeId, Port, Ticks};
pub use value::Value;
