//! Sharing resources among neighbours, after Chandy and Misra.

mod diner;
mod drinker;

pub use diner::{Cutlery, Diner, Phase};
pub use drinker::{Drinker, Glassware, Resource};
