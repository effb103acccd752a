//! Anonymous graphs: a leader by chance, and names from a leader.
//!
//! [`Then`](crate::Then) joins the two, and lets an algorithm that needs ids run on the names.

pub mod itai_rodeh_echo;
pub mod name_intervals;
pub mod name_paths;
