//! Whole services, as real processes and on real servers. `just test-all` runs these.
#![cfg(unix)]

mod recipes;
mod replicas;
mod rolling_restart;
