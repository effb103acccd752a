//! Sharing resources among neighbours, after Chandy and Misra.
//!
//! The service's locks follow the same rules, and add recovery.

mod diner;
mod drinker;
mod drinking;
mod habits;
mod philosophers;
mod show;

pub use self::drinking::Drinking;
pub use self::philosophers::Philosophers;
// The rules without a workload, for the service.
pub use self::{
    diner::{Cutlery, Diner, Phase},
    drinker::{Drinker, Glassware, Resource},
};
