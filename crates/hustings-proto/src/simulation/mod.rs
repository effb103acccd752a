//! The machine under faults, with no tokio and no real time.
//!
//! A seed picks the [`plan`]: topology, voters or [`store`], leases, workload and mix of
//! [`faults`]. The [`world`] runs it, and the [`observer`] checks each promise of safety at every
//! step. After the faults, [`progress`] is required. `SEEDS=first..end` chooses the runs, and a
//! single seed prints its steps. Cases that random runs would take too long to find are scripted,
//! in [`scenarios`].

mod agenda;
mod dice;
mod disks;
mod faults;
mod network;
mod observer;
mod operator;
mod plan;
mod progress;
mod scenarios;
mod seeded;
mod store;
mod store_calls;
mod user;
mod world;
