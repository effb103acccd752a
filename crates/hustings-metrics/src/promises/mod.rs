//! The checks behind each promise.

pub(crate) mod broadcast;
pub(crate) mod invariants;
pub(crate) mod leader;
pub(crate) mod names;
pub(crate) mod outputs;
pub(crate) mod sharing;
pub(crate) mod terms;
pub(crate) mod tree;
