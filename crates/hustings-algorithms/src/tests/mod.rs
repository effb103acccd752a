//! Each algorithm's exact costs and lemmas, and the mistakes that it invites.
//!
//! These tests are in the crate because many look inside the machines.

mod graphs;
mod rings;
mod structured;
