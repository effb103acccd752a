//! Each page of the manual that has Rust samples, as a doctest.
#![cfg(doctest)]

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/cluster.md")]
mod cluster {}

#[doc = include_str!("../../docs/graphs.md")]
mod graphs {}

#[doc = include_str!("../../docs/running.md")]
mod running {}

#[doc = include_str!("../../docs/service.md")]
mod service {}

#[doc = include_str!("../../docs/your-own-protocol.md")]
mod your_own_protocol {}

#[doc = include_str!("once_shown.md")]
mod once_shown {}
