//! Networks to run algorithms on. Depend on `hustings`, which re-exports what users need.
//!
//! A [`Topology`] describes a graph: a built-in family such as `ring:16`, or a file. A [`Network`]
//! is a topology made ready for one run, with ports, ids and weights fixed by a seed.
//!
//! Reading files needs the feature `read`.

mod builders;
mod dot;
mod graph;
mod ids;
mod inputs;
mod network;
mod ports;
#[cfg(feature = "read")]
mod read;
mod shape;
mod topology;
mod wiring;

pub use ids::Ids;
pub use inputs::Inputs;
pub use network::{Link, Network, NetworkBuilder};
pub use ports::Ports;
#[cfg(feature = "read")]
#[doc(hidden)]
pub use read::decode_text;
#[cfg(feature = "read")]
pub use read::{Format, ReadError, ReadOptions};
pub use topology::Topology;
pub use wiring::End;
