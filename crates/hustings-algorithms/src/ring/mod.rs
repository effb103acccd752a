//! Elections on rings.
//!
//! The nodes that start by themselves are *candidates*. One that a message reaches first is a
//! *relay*, and only forwards.
//!
//! | Nodes | Algorithms |
//! |---|---|
//! | compare ids, in O(n²) messages | [`lelann`], [`chang_roberts`] |
//! | compare ids, in O(n log n) | [`hirschberg_sinclair`], [`franklin`], [`peterson`], [`peterson_alternating`], [`peterson_fibonacci`] |
//! | share a clock | [`time_slice`], [`variable_speeds`] |
//! | have no ids | [`coin_flip`], [`itai_rodeh`], [`monte_carlo`] |

mod announcement;
pub mod chang_roberts;
pub mod coin_flip;
pub mod franklin;
pub mod hirschberg_sinclair;
pub mod itai_rodeh;
pub mod lelann;
pub mod monte_carlo;
pub mod peterson;
pub mod peterson_alternating;
pub mod peterson_fibonacci;
mod setting;
pub mod steps;
pub mod time_slice;
pub mod variable_speeds;
