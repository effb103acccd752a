//! Sharing resources among neighbours, after Chandy and Misra.
//!
//! `Diner` and `Drinker` hold the rules, and serve whoever calls `request` and `release`. The
//! algorithms [`philosophers`] and [`drinking`] add a workload, and the service's locks add recovery.

mod diner;
mod drinker;
pub mod drinking;
mod habits;
pub mod philosophers;

pub use diner::{Cutlery, Diner, Phase};
pub use drinker::{Drinker, Glassware, Resource};

/// The measure of how many links a node has, reported at each of its requests.
const FORKS_NEEDED: &str = "forks needed";
