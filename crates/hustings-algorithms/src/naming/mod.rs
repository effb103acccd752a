//! Algorithms for graphs whose nodes have no ids: one kind elects a leader at random, and the other
//! has a leader give every node a name.
//!
//! [`Then`](crate::Then) joins the two, and lets an algorithm that needs ids run on the names.

mod itai_rodeh_echo;
mod name_intervals;
mod name_paths;

pub use self::itai_rodeh_echo::ItaiRodehEcho;
pub use self::name_intervals::NameIntervals;
pub use self::name_paths::NamePaths;
