//! Elections on rings.
//!
//! The nodes that start by themselves are *candidates*. One that a message reaches first is a
//! *relay*, and only forwards.
//!
//! | Nodes | Algorithms |
//! |---|---|
//! | compare ids, in O(n²) messages | [`LeLann`], [`ChangRoberts`] |
//! | compare ids, in O(n log n) | [`HirschbergSinclair`], [`Franklin`], [`Peterson`], [`PetersonAlternating`], [`PetersonFibonacci`] |
//! | share a clock | [`TimeSlice`], [`VariableSpeeds`] |
//! | have no ids | [`CoinFlip`], [`ItaiRodeh`], [`MonteCarlo`] |
//!
//! # Steps
//!
//! The algorithms of Franklin and of Peterson go in numbered steps. In each, an *active* node sends
//! a value to the next active node, hears one in turn, and goes on or becomes a relay. Nodes keep no
//! common pace, so each token bears its step. An active node *holds* tokens of later steps until it
//! gets there, and if it loses first, it forwards them. Hence links may reorder, and each step puts
//! exactly one token on each link in each direction that it uses.

mod announcement;
mod chang_roberts;
mod coin_flip;
mod franklin;
mod hirschberg_sinclair;
pub(crate) mod itai_rodeh;
mod lelann;
mod monte_carlo;
mod peterson;
mod peterson_alternating;
mod peterson_fibonacci;
pub(crate) mod steps;
mod time_slice;
mod token;
mod variable_speeds;

pub use self::chang_roberts::ChangRoberts;
pub use self::coin_flip::CoinFlip;
pub use self::franklin::Franklin;
pub use self::hirschberg_sinclair::HirschbergSinclair;
pub use self::itai_rodeh::ItaiRodeh;
pub use self::lelann::LeLann;
pub use self::monte_carlo::MonteCarlo;
pub use self::peterson::Peterson;
pub use self::peterson_alternating::PetersonAlternating;
pub use self::peterson_fibonacci::PetersonFibonacci;
pub use self::time_slice::TimeSlice;
pub use self::variable_speeds::VariableSpeeds;
