//! Elections on rings.
//!
//! The nodes that start by themselves are *candidates*. One that a message reaches first is a
//! *relay*, and only forwards.

mod announcement;
pub mod chang_roberts;
