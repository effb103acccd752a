//! The drivers that run state machines on a network. Depend on `hustings`, which re-exports what
//! users need.
//!
//! Each takes a [`Plan`] and one machine for each node, tells an observer what happens, and gives
//! back a [`Record`].
//!
//! | Driver | Clock | Nodes |
//! |---|---|---|
//! | [`simulate`] | virtual | a tokio task and an mpsc channel each |
//! | [`simulate_inline`] | virtual | one loop; the same trace as `simulate` |
//! | [`run_live`] | real | a task and a channel each, on any number of threads |
//! | [`follow`] | a step at a time | one loop, in the order of a script |

mod delay;
mod events;
mod faults;
mod gate;
mod live;
mod plan;
mod scripted;
mod simulated;
mod step;
mod task;
mod transit;

pub use delay::Delay;
pub use faults::{Faults, NodeFault, Partition};
pub use live::run_live;
pub use plan::{Links, Plan, Record};
pub use scripted::steering::steer;
pub use scripted::{Misfit, follow};
pub use simulated::{simulate, simulate_inline};
