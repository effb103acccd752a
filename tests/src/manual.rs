//! Each page of the manual that has Rust samples, as a doctest.
#![cfg(doctest)]

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/checking.md")]
mod checking {}

#[doc = include_str!("../../docs/cluster.md")]
mod cluster {}

#[doc = include_str!("../../docs/faults.md")]
mod faults {}

#[doc = include_str!("../../docs/graphs.md")]
mod graphs {}

#[doc = include_str!("../../docs/properties.md")]
mod properties {}

#[doc = include_str!("../../docs/resources.md")]
mod resources {}

#[doc = include_str!("../../docs/rings.md")]
mod rings {}

#[doc = include_str!("../../docs/structured.md")]
mod structured {}

#[doc = include_str!("../../docs/service.md")]
mod service {}

#[doc = include_str!("../../docs/your-own-protocol.md")]
mod your_own_protocol {}
